// The generalised end-to-end loss (Wan et al., arXiv 1710.10467).
#pragma once

#include <cstdint>
#include <vector>

#include "maniera/autograd/sequence.hpp"
#include "maniera/nn/parameters.hpp"

namespace maniera {

/// Each vector has to pick its own player's centroid among the batch's. Collapsed vectors give ln(players).
template <Backend B>
class Ge2eLoss {
 public:
  explicit Ge2eLoss(const Scope<B>& scope)
      : scale_and_offset_(scope.declare("scale_and_offset", {2}, Role::bias, Init::values({10, -5}))) {}

  /// vectors: [players, games, width], each of length 1.
  Var<B> operator()(const Var<B>& vectors) {
    constexpr double damping = 0.01;
    const Var<B> logits =
        centroid_logits(vectors, scale_gradient(scale_and_offset_.on(vectors.tape()), damping));
    owners_.resize(vectors.shape().rows());
    for (Index row = 0; row < std::ssize(owners_); ++row)
      owners_[row] = static_cast<std::int32_t>(row / vectors.shape()[1]);
    return cross_entropy(logits, owners_);
  }

 private:
  const Parameter<B>& scale_and_offset_;
  std::vector<std::int32_t> owners_;
};

}  // namespace maniera
