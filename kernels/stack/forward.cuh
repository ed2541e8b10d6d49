// A stack's forward pass: a block for each board, which stays on chip from one layer to the next.
//
// With frozen norms it is one launch, in which every block reads all the weights, 74 KB a layer; L2 bounds
// that. If the norms train, a launch ends at each of them. All blocks then read one layer's weights, which
// stay in L1, and a board moves 24 KB a layer, or 40 at a block's end: memory bounds that, or with few boards
// the launches.
#pragma once

#include "elementwise.cuh"
#include "norm.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

__device__ inline void stage_planes(const Stack& s) {
  const float* x = s.x + Index{block_x()} * 64 * s.planes;
  barrier();
  MANIERA_UNROLLED_BY_8
  for (int first = 4 * thread(); first < 64 * s.planes; first += 4 * patch_threads) {
    const auto values = load_wide<Floats<4>>(x + first);
    int square = first / s.planes, plane = first % s.planes;
    MANIERA_UNROLLED
    for (int i = 0; i < 4; ++i) {
      shared<PatchShared>().tile[tile_row(square / 8, square % 8)][plane] =
          static_cast<std::uint16_t>(to_halves(values[i], 0));
      if (++plane == s.planes) plane = 0, ++square;
    }
  }
}

/// Two threads trade files for channels, so that each has four channels of one square. This is the place of
/// the first rank's.
__device__ inline Index result_offset(const StackResult& result, const Unit& unit) {
  return (Index{block_x()} * 64 + lane() % 4 * 2 + duo() % 2) * result.channels + unit.first_channel() +
         duo() / 2 * 4;
}

__device__ inline void write_result(const StackResult& result, const Unit& unit, const Patch& y) {
  const bool is_inside = 2 * duo() < unit.channels, is_odd = duo() % 2 == 1;
  if (result.is_pooled) {
    const Floats<2> means = board_means(y);
    if (is_inside && lane() % 4 < 2)
      result.data[Index{block_x()} * result.channels + unit.first_channel() + 2 * duo() + lane() % 4] =
          lane() % 4 == 0 ? means[0] : means[1];
    return;
  }
  float* to = result.data + result_offset(result, unit);
  MANIERA_UNROLLED
  for (int rank = 0; rank < 8; ++rank) {
    const float(&own)[4] = y.at[rank];
    const float a = shuffle_xor(is_odd ? own[0] : own[1], 4);
    const float b = shuffle_xor(is_odd ? own[2] : own[3], 4);
    if (is_inside)
      store_wide(to + rank * 8 * result.channels,
                 is_odd ? Floats<4>{a, b, own[1], own[3]} : Floats<4>{own[0], own[2], a, b});
  }
}

/// Of the values as they are stored, since those are what will be normalised.
__device__ inline void measure(const Stack& s, int u, const Patch& raw) {
  const Floats<2> means = board_means(raw);
  Patch squares = raw;
  for_patch(squares, [&](float& value, int c) { value = (value - means[c]) * (value - means[c]); });
  const Floats<2> variances = board_means(squares);
  if (lane() % 4 == 0)
    store_wide(s.moments + s.cell(u, block_x()) * duos + duo(),
               Floats<4>{means[0], variances[0], means[1], variances[1]});
}

__device__ inline Floats<4> group_statistics(const Stack& s, int u) {
  const Index group = s.groups.run_of(block_x());
  Floats<4>* stored = s.statistics + s.group_cell(u, group) * duos + duo();
  if (s.is_large) return load_wide<Floats<4>>(stored);
  const Floats<4> statistics = merged_moments<4>(s, u, group, duo());
  if (block_x() == s.groups.begin(group) && lane() % 4 == 0) store_wide(stored, statistics);
  return statistics;
}

/// y = sigmoid(scale) y + shift + skip.
__device__ inline void excite(const Stack& s, int u, Patch& y, const Patch& skip) {
  const UnitConstants& constants = s.constants[u];
  const auto squeeze = load_wide<Floats<4>>(&constants.squeeze[thread()]);
  const Floats<4> rows[2]{load_wide<Floats<4>>(&constants.excite[0][thread()]),
                          load_wide<Floats<4>>(&constants.excite[1][thread()])};
  const auto hidden_bias = load_wide<Floats<4>>(&constants.hidden_bias[lane() % 4]);
  auto gates = load_wide<Floats<4>>(&constants.gate_bias[duo()]);
  const Floats<2> means = board_means(y);
  const Floats<2> sums = sum_over_duos(
      {means[0] * squeeze[0] + means[1] * squeeze[2], means[0] * squeeze[1] + means[1] * squeeze[3]});
  const Floats<2> hidden{relu(sums[0] + hidden_bias[0]), relu(sums[1] + hidden_bias[1])};
  gates += sum_lanes<1, 4>(rows[0] * hidden[0] + rows[1] * hidden[1]);
  const Floats<2> scales{sigmoid(gates[0]), sigmoid(gates[1])};
  MANIERA_UNROLLED
  for (int i = 0; i < 32; ++i) {
    float& value = y.at[i / 4][i % 4];
    value = scales[i % 4 / 2] * value + gates[2 + i % 4 / 2] + skip.at[i / 4][i % 4];
  }
  if (!s.keeps) return;
  ExciteNotes& notes = s.notes[s.cell(s.units[u].block, block_x())];
  if (lane() % 4 == 0) store_wide(&notes.duo[duo()], Floats<4>{means[0], means[1], scales[0], scales[1]});
  if (thread() < 4) notes.hidden[thread()] = hidden;
}

__device__ inline void activate(const Stack& s, int u, Patch& y) {
  Word mask = 0;
  int place = 0;
  for_patch(y, [&](float& value, int) {
    mask |= Word{value > 0} << place++;
    value = relu(value);
  });
  if (s.keeps) s.masks[s.cell(u, block_x()) * patch_threads + thread()] = mask;
}

/// Where a block's skip, or its gradient, waits. Each thread reads back only what it wrote.
__device__ inline Wide* skip_room(const Stack& s) {
  return s.trains_norms() ? s.carry + Index{block_x()} * PackedPatch::wides : shared<PatchShared>().skip;
}

static MANIERA_PATCH_KERNEL stack_forward_kernel(Stack s, Pass pass) {
  const int board = block_x();
  clear_tile();
  if (pass.middle == 0) stage_planes(s);
  for (int u = pass.first; u < pass.end; ++u) {
    const Unit unit = s.units[u];
    const bool waits = unit.is_normed && s.trains_norms();
    const auto affine = load_wide<Floats<4>>(&s.constants[u].affine[duo()]);
    auto statistics = load_wide<Floats<4>>(&s.constants[u].running[duo()]);
    Wide* const raw = s.raw + s.cell(u, board) * PackedPatch::wides;
    Patch y{};
    if (u >= pass.middle) {
      convolve_tile(y, s.weights_of(s.job_of(u)), unit.chunks, unit.warps());
      for (int tile = 0; s.keeps && unit.keeps_input && 4 * tile < unit.chunks; ++tile)
        keep_tile(64 * tile, s.inputs + s.cell(unit.input + tile, board) * tile_wides);
      if (waits || (unit.is_normed && s.keeps)) packed(y).store(raw);
      if (waits) {
        measure(s, u, unpacked(packed(y)));
        continue;
      }
    } else {
      if (!waits) continue;
      y = unpacked(PackedPatch::load(raw));
      statistics = group_statistics(s, u);
    }
    const DuoNorm norm(affine, statistics, unit.is_normed);
    for_patch(
        y, [&](float& value, int c) { value = norm.standardised(value, c) * norm.gamma[c] + norm.beta[c]; });
    if (unit.ends_block) excite(s, u, y, unpacked(PackedPatch::load(skip_room(s))));
    if (unit.is_normed) activate(s, u, y);
    if (unit.result > 0) {
      write_result(s.results[unit.result - 1], unit, y);
      continue;
    }
    stage(y);
    if (unit.feeds_block) packed(y).store(skip_room(s));
  }
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
