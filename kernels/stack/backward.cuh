// A stack's backward pass but for the parameters' sums. It mirrors the forward pass and has the same bounds.
// With training norms a board moves 48 KB a layer.
#pragma once

#include "forward.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

__device__ inline Patch read_gradient(const StackResult& result, const Unit& unit) {
  const bool is_inside = result.data != nullptr && 2 * duo() < unit.channels, is_odd = duo() % 2 == 1;
  Patch d;
  if (result.is_pooled) {
    const float* from = result.data + Index{block_x()} * result.channels + unit.first_channel() + 2 * duo();
    const Floats<2> each = is_inside ? Floats<2>{from[0] / 64, from[1] / 64} : Floats<2>{};
    for_patch(d, [&](float& value, int c) { value = each[c]; });
    return d;
  }
  const float* from = result.data + result_offset(result, unit);
  Floats<4> ranks[8]{};
  MANIERA_UNROLLED
  for (int rank = 0; rank < 8; ++rank) {
    if (is_inside) ranks[rank] = load_wide<Floats<4>>(from + rank * 8 * result.channels);
  }
  MANIERA_UNROLLED
  for (int i = 0; i < 16; ++i) {
    const Floats<4>& own = ranks[i / 2];
    const float other = shuffle_xor(is_odd ? own[i % 2] : own[2 + i % 2], 4);
    d.at[i / 2][i % 2 * 2] = is_odd ? other : own[i % 2];
    d.at[i / 2][i % 2 * 2 + 1] = is_odd ? own[2 + i % 2] : other;
  }
  return d;
}

/// For both channels, the sums of d and of d * standardised(raw).
__device__ inline Floats<4> norm_sums(const Patch& d, const Patch& raw, const DuoNorm& norm) {
  Floats<4> sums{};
  MANIERA_UNROLLED
  for (int i = 0; i < 32; ++i) {
    const int c = i % 4 / 2;
    sums[2 * c] += d.at[i / 4][i % 4];
    sums[2 * c + 1] += d.at[i / 4][i % 4] * norm.standardised(raw.at[i / 4][i % 4], c);
  }
  return sum_lanes<1, 4>(sums);
}

/// From the gradient of excite()'s result to that of its input.
__device__ inline void excite_backward(const Stack& s, const StackGradients& g, int u, Patch& d,
                                       const Patch& raw, const DuoNorm& norm) {
  const UnitConstants& constants = s.constants[u];
  const Index cell = s.cell(s.units[u].block, block_x());
  const auto squeeze = load_wide<Floats<4>>(&constants.squeeze[thread()]);
  const Floats<4> rows[2]{load_wide<Floats<4>>(&constants.excite[0][thread()]),
                          load_wide<Floats<4>>(&constants.excite[1][thread()])};
  const auto noted = load_wide<Floats<4>>(&s.notes[cell].duo[duo()]);
  const Floats<2> hidden = s.notes[cell].hidden[lane() % 4], scales{noted[2], noted[3]};
  const Floats<4> sums = norm_sums(d, raw, norm);
  const auto dscale = [&](int c) {
    return (norm.gamma[c] * sums[2 * c + 1] + norm.beta[c] * sums[2 * c]) * scales[c] * (1 - scales[c]);
  };
  const Floats<4> dgates{dscale(0), dscale(1), sums[0], sums[2]};
  const Floats<2> dsums = sum_over_duos({total(rows[0] * dgates), total(rows[1] * dgates)});
  const Floats<2> dhidden{hidden[0] > 0 ? dsums[0] : 0, hidden[1] > 0 ? dsums[1] : 0};
  const Floats<2> dmeans = sum_lanes<1, 4>(Floats<2>{squeeze[0] * dhidden[0] + squeeze[1] * dhidden[1],
                                                     squeeze[2] * dhidden[0] + squeeze[3] * dhidden[1]});
  for_patch(d, [&](float& value, int c) { value = scales[c] * value + dmeans[c] / 64; });
  if (lane() % 4 == 0) store_wide(&g.notes[cell].duo[duo()], dgates);
  if (thread() < 4) g.notes[cell].hidden[thread()] = dhidden;
}

/// From the gradient of the norm's output to that of its input.
__device__ inline void norm_backward(Patch& d, const Patch& raw, const DuoNorm& norm,
                                     const Floats<4>& slopes) {
  MANIERA_UNROLLED
  for (int i = 0; i < 32; ++i) {
    const int c = i % 4 / 2;
    float& value = d.at[i / 4][i % 4];
    value = norm.gamma[c] * norm.inverse_deviation[c] *
            (value - slopes[2 * c] - slopes[2 * c + 1] * norm.standardised(raw.at[i / 4][i % 4], c));
  }
}

static MANIERA_PATCH_KERNEL stack_backward_kernel(Stack s, StackGradients g, Pass pass) {
  const int board = block_x();
  const auto group = static_cast<int>(s.trains_norms() ? s.groups.run_of(board) : 0);
  clear_tile();
  // The gradient of the input of the units that are done.
  Patch flow{};
  for (int u = pass.end - 1; u >= pass.first; --u) {
    const Unit unit = s.units[u];
    const bool has_groups = unit.is_normed && s.trains_norms();
    const Index own_statistics = s.group_cell(u, group) * duos + duo();
    const PackedPatch raw =
        unit.is_normed ? PackedPatch::load(s.raw + s.cell(u, board) * PackedPatch::wides) : PackedPatch{};
    const DuoNorm norm(
        load_wide<Floats<4>>(&s.constants[u].affine[duo()]),
        load_wide<Floats<4>>(has_groups ? s.statistics + own_statistics : &s.constants[u].running[duo()]),
        unit.is_normed);
    Patch d;
    Floats<4> slopes{};
    if (u < pass.middle) {
      Word mask = unit.is_normed ? s.masks[s.cell(u, board) * patch_threads + thread()] : ~Word{0};
      d = unit.result > 0 ? read_gradient(s.results[unit.result - 1], unit) : std::exchange(flow, {});
      for_patch(d, [&](float& value, int) { value = (std::exchange(mask, mask >> 1) & 1) != 0 ? value : 0; });
      if (unit.ends_block) {
        packed(d).store(skip_room(s));
        excite_backward(s, g, u, d, unpacked(raw), norm);
      }
      const Floats<4> sums = norm_sums(d, unpacked(raw), norm);
      if (lane() % 4 == 0) store_wide(g.sums + s.cell(u, board) * duos + duo(), sums);
      if (s.trains_norms()) {
        packed(d).store(g.draw_of(s, u, board));
        continue;
      }
    } else {
      d = unpacked(PackedPatch::load(g.draw_of(s, u, board)));
      if (has_groups)
        slopes = s.is_large ? load_wide<Floats<4>>(g.slopes + own_statistics)
                            : merged_slopes<4>(s, g, u, group, duo());
    }
    norm_backward(d, unpacked(raw), norm, slopes);
    packed(d).store(g.draw_of(s, u, board));
    if (!unit.passes_gradient) continue;
    stage(d);
    if (unit.opens_block) flow = unpacked(PackedPatch::load(skip_room(s)));
    convolve_tile(flow, s.weights_of(s.jobs() + u), unit.warps(), unit.chunks);
  }
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
