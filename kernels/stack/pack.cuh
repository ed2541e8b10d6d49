// All of a stack's parameters, rounded and rearranged in one launch. Its scattered reads from L2 bound it.
#pragma once

#include "plan.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

/// One lane's part of one tap. A flipped convolution has the taps reversed, and inputs and outputs swapped.
__device__ inline void pack_weights(const Stack& s, int slot, int place) {
  const bool flipped = slot >= s.jobs();
  const Unit unit = s.units[flipped ? slot - s.jobs() : s.unit_of(slot)];
  const int first_in = flipped ? 0 : 64 * s.input_tile_of(slot);
  const int chunk = place / chunk_wides, own_warp = place / (9 * 32) % 4, step = place / 32 % 9;
  if ((flipped ? own_warp : first_in / 16 + chunk) >= unit.chunks ||
      (flipped ? chunk : own_warp) >= unit.warps())
    return;
  const op::StackLayer<float>& layer = s.layers[unit.layer];
  const auto in = static_cast<int>(layer.conv.in), out = static_cast<int>(layer.conv.out);
  const int tap = flipped ? 8 - (step % 3 * 3 + step / 3) : step % 3 * 3 + step / 3;
  const float* matrix = layer.conv.weight.value + (layer.is_1x1 ? 0 : tap * in * out);
  const auto weight = [&](int row, int k) {
    const int from = first_in + (flipped ? row : k), to = unit.first_channel() + (flipped ? k : row);
    return from < in && to < out && (tap == 4 || !layer.is_1x1) ? matrix[from * out + to] : 0.F;
  };
  Wide fragment;
  MANIERA_UNROLLED
  for (int i = 0; i < 4; ++i) {
    const int row = own_warp * 16 + place % 32 / 4 * 2 + i % 2, k = chunk * 16 + i / 2 * 8 + place % 4 * 2;
    fragment.words[i] = to_halves(weight(row, k), weight(row, k + 1));
  }
  store_wide(s.weights_of(slot) + place, fragment);
}

/// What thread `own` of a patch kernel will read.
__device__ inline void pack_constants(const Stack& s, int u, int own) {
  const Unit unit = s.units[u];
  const op::NormedConv<float>& conv = s.layers[unit.layer].conv;
  const op::Excitation<float>& se = s.layers[unit.layer].se;
  UnitConstants& to = s.constants[u];
  const int channel = own / 4 * 2, hidden = own % 4 * 2;
  const auto of_channel = [&](op::Trained<float> values, int i, float otherwise) {
    return values.value != nullptr && channel + i < unit.channels
               ? values.value[unit.first_channel() + channel + i]
               : otherwise;
  };
  const auto of_gate = [&](const float* row, int i) {
    return channel + i % 2 < se.channels ? row[i / 2 * se.channels + channel + i % 2] : 0.F;
  };
  for (int i = 0; i < 2 && own % 4 == 0; ++i) {
    to.affine[own / 4][2 * i] = of_channel(conv.gamma, i, 1);
    to.affine[own / 4][2 * i + 1] = of_channel(conv.beta, i, 0);
    to.running[own / 4][2 * i] = of_channel(conv.mean, i, 0);
    to.running[own / 4][2 * i + 1] = of_channel(conv.variance, i, 1);
  }
  for (int i = 0; i < 4 && unit.ends_block; ++i) {
    const bool is_inside = channel + i / 2 < se.channels && hidden + i % 2 < se.hidden;
    to.squeeze[own][i] =
        is_inside ? se.squeeze.weight.value[(channel + i / 2) * se.hidden + hidden + i % 2] : 0;
    for (int h = 0; h < 2; ++h)
      to.excite[h][own][i] =
          hidden + h < se.hidden ? of_gate(se.excite.weight.value + (hidden + h) * 2 * se.channels, i) : 0;
    if (own % 4 == 0) to.gate_bias[own / 4][i] = of_gate(se.excite.bias.value, i);
    if (own < 4) to.hidden_bias[own][i] = hidden + i < se.hidden ? se.squeeze.bias.value[hidden + i] : 0;
  }
}

inline void pack_stack(Context& context, const Stack& s) {
  constexpr int slot_wides = 4 * chunk_wides;
  const int weights = (s.jobs() + (s.keeps ? s.count : 0)) * slot_wides;
  for_each(context, weights + s.count * patch_threads, [=] __device__(Index index) {
    const auto i = static_cast<int>(index);
    if (i < weights) return pack_weights(s, i / slot_wides, i % slot_wides);
    pack_constants(s, (i - weights) / patch_threads, (i - weights) % patch_threads);
  });
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
