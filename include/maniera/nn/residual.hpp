// The residual tower of AlphaZero, lc0 and Maia.
#pragma once

#include <string>
#include <vector>

#include "maniera/nn/layers.hpp"

namespace maniera {

/// Convolution, then batch norm.
template <Backend B>
class ConvBlock {
 public:
  ConvBlock(const Scope<B>& scope, Index in, Index out, Kernel kernel = {})
      : conv_(scope / "conv", in, out, kernel, Bias::no), norm_(scope / "norm", out) {}

  Var<B> operator()(const Var<B>& x, const NormMode& mode, Then then = Then::relu) const {
    return norm_(conv_(x), mode, then);
  }

 private:
  Conv<B> conv_;
  BatchNorm<B> norm_;
};

/// Squeeze-excitation as in lc0: from a board's channel means, a scale and a shift for each channel.
template <Backend B>
class SqueezeExcite {
 public:
  SqueezeExcite(const Scope<B>& scope, Index channels, Index hidden)
      : squeeze_(scope / "squeeze", channels, hidden), excite_(scope / "excite", hidden, 2 * channels) {}

  /// ReLU(sigmoid(scale) x + shift + skip).
  Var<B> operator()(const Var<B>& x, const Var<B>& skip) const {
    return gated_skip(x, excite_(relu(squeeze_(mean_over_squares(x)))), skip);
  }

 private:
  Linear<B> squeeze_, excite_;
};

template <Backend B>
class ResidualBlock {
 public:
  ResidualBlock(const Scope<B>& scope, Index channels, Index se_channels)
      : first_(scope / "first", channels, channels),
        second_(scope / "second", channels, channels),
        se_(scope / "se", channels, se_channels) {}

  Var<B> operator()(const Var<B>& x, const NormMode& mode) const {
    return se_(second_(first_(x, mode), mode, Then::nothing), x);
  }

 private:
  ConvBlock<B> first_, second_;
  SqueezeExcite<B> se_;
};

template <Backend B>
class ResidualTower {
 public:
  ResidualTower(const Scope<B>& scope, Index planes, Index channels, Index blocks, Index se_channels)
      : stem_(scope / "stem", planes, channels) {
    for (Index i = 0; i < blocks; ++i)
      blocks_.emplace_back(scope / "blocks" / std::to_string(i), channels, se_channels);
  }

  Var<B> operator()(const Var<B>& planes, const NormMode& mode) const {
    Var<B> x = stem_(planes, mode);
    for (const ResidualBlock<B>& block : blocks_) x = block(x, mode);
    return x;
  }

 private:
  ConvBlock<B> stem_;
  std::vector<ResidualBlock<B>> blocks_;
};

}  // namespace maniera
