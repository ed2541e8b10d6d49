// What the CPU's fused transformer block keeps between its passes.
#pragma once

#include "maniera/backend/cpu/kept.hpp"
#include "maniera/backend/fused.hpp"

namespace maniera::cpu {

struct TransformerState : Kept {
  explicit TransformerState(const op::TransformerBlock<float>& f)
      : Kept(f.kept),
        qkv(take(f.games.rows * 3 * f.heads * f.head_width)),
        weights(take(f.games.rows * f.heads * f.games.longest)),
        mixed(take(f.games.rows * f.heads * f.head_width)),
        middle(take(f.games.rows * f.width)),
        hidden(take(f.games.rows * f.mlp_width)) {}

  /// Attention's input, weights and output; the sum after it; and GELU's input.
  float *qkv, *weights, *mixed, *middle, *hidden;
};

}  // namespace maniera::cpu
