// The gradients of a stack's parameters, which are sums over the boards.
//
// For the weights, a block takes one job on a slice of the boards, with all nine taps in registers: a warp
// has 16 outputs by 32 inputs. Boards arrive three ahead through cp.async. A board is 1,152 mma, 16 KB from
// memory and 160 KB from shared memory. On an H100 each of those takes 1,100 to 1,900 cycles, so all three
// bound it.
#pragma once

#include "plan.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

struct WeightSumShared {
  static constexpr int stages = 4, stride = 64 + 8;
  /// With a rank of zeros before and after.
  alignas(16) std::uint16_t x[stages][tile_rows + 18][stride];
  Wide dy[stages][PackedPatch::wides];
};

/// [tap][8 inputs][mma's four].
using TapSums = float[9][4][4];
inline constexpr int job_wides = 9 * 4 * block_threads;

/// A step along k is the ranks j and j + 4, so the taps above and below find theirs in the same registers.
__device__ inline void add_board(TapSums& sums, int stage, int used_inputs) {
  const auto& s = shared<WeightSumShared>();
  Wide dy[4];
  MANIERA_UNROLLED
  for (int j = 0; j < 4; ++j)
    dy[j] = load_wide<Wide>(&s.dy[stage][j * patch_threads + thread() % patch_threads]);
  const std::uint16_t* row =
      &s.x[stage][tile_row(lane() / 16 + lane() / 8 % 2 * 4, lane() % 8 - 1)][warp() / 4 * 32];
  MANIERA_UNROLLED
  for (int i = 0; i < 12; ++i) {
    const int right = i % 3, inputs = i / 3;
    if (8 * inputs >= used_inputs) return;
    // For j from -1 to 4.
    Word ranks[3][4];
    MANIERA_UNROLLED
    for (int k = 0; k < 3; ++k)
      load_matrices_transposed(ranks[k], row + (18 * k + right) * WeightSumShared::stride + 8 * inputs);
    MANIERA_UNROLLED
    for (int k = 0; k < 12; ++k) {
      const int j = k / 3, up = k % 3;
      const Word* pair = &ranks[(j + up) / 2][(j + up) % 2 * 2];
      mma_bf16(sums[3 * up + right][inputs], dy[j].words, pair[0], pair[1]);
    }
  }
}

static MANIERA_KERNEL_FOR(1)
    stack_weight_sum_kernel(Stack s, StackGradients g, int first_job, Floats<4>* slices) {
  using Shared = WeightSumShared;
  auto& room = shared<Shared>();
  const int job = first_job + block_y(), u = s.unit_of(job), tile = s.input_tile_of(job);
  const Unit unit = s.units[u];
  const int used_inputs = warp() % 4 < unit.warps() ? 16 * unit.chunks - 64 * tile - warp() / 4 * 32 : 0;
  for (int i = thread(); i < static_cast<int>(sizeof room.x / 16); i += block_threads)
    store_wide(reinterpret_cast<Wide*>(room.x) + i, Wide{});
  barrier();

  const Wide* x = s.inputs + s.cell(unit.input + tile, 0) * tile_wides + thread();
  const Wide* dy = g.draw_of(s, u, 0) + thread();
  const auto fetch = [&](int board, int stage) {
    MANIERA_UNROLLED
    for (int i = 0; i < 2; ++i) {
      if (board >= s.boards) break;
      const Index offset = Index{board} * tile_wides + i * block_threads;
      copy_async(&room.x[stage][tile_row(1 + 4 * i + thread() / 64, thread() / 8 % 8)][thread() % 8 * 8],
                 x + offset);
      copy_async(&room.dy[stage][i * block_threads + thread()], dy + offset);
    }
    commit_copies();
  };
  constexpr int ahead = Shared::stages - 1;
  for (int stage = 0; stage < ahead; ++stage) fetch(block_x() + stage * blocks_x(), stage);
  TapSums sums{};
  MANIERA_ROLLED
  for (int board = block_x(), stage = 0; board < s.boards;
       board += blocks_x(), stage = (stage + 1) % Shared::stages) {
    wait_copies<ahead - 1>();
    barrier();
    fetch(board + ahead * blocks_x(), (stage + ahead) % Shared::stages);
    add_board(sums, stage, used_inputs);
  }
  Floats<4>* slice = slices + (Index{block_x()} * blocks_y() + block_y()) * job_wides + thread();
  MANIERA_UNROLLED
  for (int i = 0; i < 36; ++i) {
    const float(&sum)[4] = sums[i / 4][i % 4];
    if (used_inputs > 0) store_wide(slice + i * block_threads, Floats<4>{sum[0], sum[1], sum[2], sum[3]});
  }
}

/// For the units [first, end), in two launches: the second adds the slices in order.
inline void add_weight_gradients(Context& context, const Stack& s, const StackGradients& g, int first,
                                 int end) {
  const Arena::Scope scope(context.scratch);
  const int first_job = s.job_of(first), jobs = s.job_of(end) - first_job;
  const int count = std::clamp(context.properties.multiProcessorCount / jobs, 1, s.boards);
  auto* slices = context.scratch.allocate<Floats<4>>(Index{count} * jobs * job_wides);
  context.launch(stack_weight_sum_kernel, {count, jobs, sizeof(WeightSumShared)}, s, g, first_job, slices);
  for_each(context, Index{jobs} * job_wides, [=] __device__(Index i) {
    const auto job = static_cast<int>(first_job + i / job_wides), place = static_cast<int>(i % job_wides);
    const int tap = place / (4 * block_threads), own = place % block_threads;
    const Unit unit = s.units[s.unit_of(job)];
    const op::StackLayer<float>& layer = s.layers[unit.layer];
    const Index in =
        64 * s.input_tile_of(job) + own / patch_threads * 32 + place / block_threads % 4 * 8 + own % 4 * 2;
    const Index out = unit.first_channel() + own % patch_threads / 4 * 2;
    if (in >= layer.conv.in || out >= layer.conv.out || (layer.is_1x1 && tap != 4)) return;
    Floats<4> sum{};
    for (Index slice = 0; slice < count; ++slice)
      sum += load_wide<Floats<4>>(slices + slice * jobs * job_wides + i);
    float* to =
        layer.conv.weight.gradient + ((layer.is_1x1 ? 0 : tap) * layer.conv.in + in) * layer.conv.out + out;
    MANIERA_UNROLLED
    for (int k = 0; k < 4; ++k) {
      if (in + k % 2 < layer.conv.in && out + k / 2 < layer.conv.out)
        to[k % 2 * layer.conv.out + k / 2] += sum[k];
    }
  });
}

/// One value of a unit's beta, gamma or squeeze-excitation. A bias is the weight of an input of 1.
struct SmallParameter {
  static constexpr int norms = 2 * 64, squeezes = (64 + 1) * most_hidden,
                       excites = (most_hidden + 1) * 2 * 64;
  static constexpr int in_a_unit = norms + squeezes + excites;

  int u, place;

  __device__ explicit SmallParameter(Index number)
      : u(static_cast<int>(number) / in_a_unit), place(static_cast<int>(number) % in_a_unit) {}

  [[nodiscard]] __device__ float term(const Stack& s, const StackGradients& g, Index board) const {
    if (place < norms) return g.sums[s.cell(u, board) * duos + place / 4][place % 4];
    if (!s.units[u].ends_block) return 0;
    const Index cell = s.cell(s.units[u].block, board);
    const ExciteNotes &values = s.notes[cell], &slopes = g.notes[cell];
    if (const int i = place - norms, c = i / most_hidden, h = i % most_hidden; i < squeezes)
      return (c < 64 ? values.duo[c / 2][c % 2] : 1) * slopes.hidden[h / 2][h % 2];
    const int i = place - norms - squeezes, h = i / 128;
    return (h < most_hidden ? values.hidden[h / 2][h % 2] : 1) * slopes.duo[i % 128 / 4][i % 4];
  }

  /// Null if it is only padding.
  [[nodiscard]] __device__ float* gradient(const Stack& s) const {
    const Unit unit = s.units[u];
    const op::StackLayer<float>& layer = s.layers[unit.layer];
    if (place < norms) {
      float* all = (place % 2 == 0 ? layer.conv.beta : layer.conv.gamma).gradient;
      return all != nullptr && place / 2 < unit.channels ? all + unit.first_channel() + place / 2 : nullptr;
    }
    const op::Excitation<float>& se = layer.se;
    if (const int i = place - norms, c = i / most_hidden, h = i % most_hidden; i < squeezes) {
      if (h >= se.hidden) return nullptr;
      return c == 64           ? se.squeeze.bias.gradient + h
             : c < se.channels ? se.squeeze.weight.gradient + c * se.hidden + h
                               : nullptr;
    }
    const int i = place - norms - squeezes, h = i / 128, c = i % 128 / 4 * 2 + i % 2;
    if (c >= se.channels) return nullptr;
    const Index gate = i % 4 / 2 * se.channels + c;
    return h == most_hidden ? se.excite.bias.gradient + gate
           : h < se.hidden  ? se.excite.weight.gradient + h * 2 * se.channels + gate
                            : nullptr;
  }
};

inline void add_small_gradients(Context& context, const Stack& s, const StackGradients& g) {
  const auto term = [=] __device__(Index board, Index number) {
    return SmallParameter(number).term(s, g, board);
  };
  const auto emit = [=] __device__(Index number, float sum) {
    if (float* to = SmallParameter(number).gradient(s)) *to += sum;
  };
  sum_columns(context, s.boards, Index{s.count} * SmallParameter::in_a_unit, term, emit);
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
