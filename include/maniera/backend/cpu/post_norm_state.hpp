// What the CPU's fused post-norm block keeps between its passes.
#pragma once

#include "maniera/backend/cpu/kept.hpp"
#include "maniera/backend/fused.hpp"

namespace maniera::cpu {

struct PostNormState : Kept {
  PostNormState(const op::PostNormBlock<float>& f, float* start, Index sequences)
      : Kept(start),
        qkv(take(sequences * f.places * 3 * f.width)),
        weights(take(sequences * f.heads * f.places * f.places)),
        mixed(take(sequences * f.places * f.width)),
        first_sum(take(sequences * f.places * f.width)),
        middle(take(sequences * f.places * f.width)),
        hidden(take(sequences * f.places * f.mlp_width)),
        second_sum(take(sequences * f.places * f.width)) {}

  /// The part of one sequence.
  [[nodiscard]] PostNormState of(const op::PostNormBlock<float>& f, Index sequence) const {
    PostNormState part = *this;
    const Index row = sequence * f.places;
    part.qkv += row * 3 * f.width;
    part.weights += row * f.heads * f.places;
    part.hidden += row * f.mlp_width;
    for (float** rows : {&part.mixed, &part.first_sum, &part.middle, &part.second_sum})
      *rows += row * f.width;
    return part;
  }

  /// Attention's input, weights [heads, places, places] and output; the first norm's input and output; and
  /// the inputs of GELU and of the second norm.
  float *qkv, *weights, *mixed, *first_sum, *middle, *hidden, *second_sum;
};

}  // namespace maniera::cpu
