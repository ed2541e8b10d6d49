// Batch norm on patches. Each board leaves its sums, and whoever needs a group's adds them up: four lanes of
// the next launch if they are few, and otherwise a warp in a launch between. L2's latency bounds both.
#pragma once

#include "plan.cuh"

namespace maniera::cuda {

/// The mean of term(a board's entry) over a group. `column` is one duo's entry of the first board.
template <int Lanes, class Term>
__device__ Floats<4> group_mean(const Floats<4>* column, const Segments& groups, Index group, Term term) {
  const auto begin = static_cast<int>(groups.begin(group)), end = static_cast<int>(groups.end(group));
  Floats<4> sum{};
  MANIERA_UNROLLED_BY_8
  for (int board = begin + lane() % Lanes; board < end; board += Lanes)
    sum += term(load_wide<Floats<4>>(column + Index{board} * duos));
  return sum_lanes<1, Lanes>(sum) * (1 / static_cast<float>(end - begin));
}

/// Means are taken from the first board's, so that a large one costs the variance no digits.
template <int Lanes>
__device__ Floats<4> merged_moments(const Stack& s, int u, Index group, int own_duo) {
  const Floats<4>* column = s.moments + s.cell(u, 0) * duos + own_duo;
  const auto origin = load_wide<Floats<4>>(column + s.groups.begin(group) * duos);
  const Floats<4> mean = group_mean<Lanes>(column, s.groups, group, [&](const Floats<4>& own) {
    const float a = own[0] - origin[0], b = own[2] - origin[2];
    return Floats<4>{a, own[1] + a * a, b, own[3] + b * b};
  });
  return {origin[0] + mean[0], fabsf(mean[1] - mean[0] * mean[0]), origin[2] + mean[2],
          fabsf(mean[3] - mean[2] * mean[2])};
}

template <int Lanes>
__device__ Floats<4> merged_slopes(const Stack& s, const StackGradients& g, int u, Index group, int own_duo) {
  return group_mean<Lanes>(g.sums + s.cell(u, 0) * duos + own_duo, s.groups, group,
                           [](const Floats<4>& own) { return own; }) *
         (1.F / 64);
}

/// For the units [first, end) of a large stack: their statistics, or with gradients their slopes.
inline void merge_groups(Context& context, const Stack& s, const StackGradients& g, int first, int end) {
  for_each_row(context, (end - first) * s.groups.count * duos, [=] __device__(Index row) {
    const auto u = static_cast<int>(first + row / duos / s.groups.count),
               own_duo = static_cast<int>(row % duos);
    if (!s.units[u].is_normed) return;
    const Index group = row / duos % s.groups.count;
    const Floats<4> merged =
        g.sums ? merged_slopes<32>(s, g, u, group, own_duo) : merged_moments<32>(s, u, group, own_duo);
    if (lane() == 0)
      store_wide((g.sums ? g.slopes : s.statistics) + s.group_cell(u, group) * duos + own_duo, merged);
  });
}

/// Adds the groups' statistics to what the step gathers for the running ones.
inline void gather_statistics(Context& context, const Stack& s, float weight) {
  for_each(context, weight == 0 ? 0 : s.count * 2 * 64, [=] __device__(Index i) {
    const auto u = static_cast<int>(i / 128), place = static_cast<int>(i % 128);
    const Unit unit = s.units[u];
    if (!unit.is_normed || place / 2 >= unit.channels) return;
    float sum = 0;
    for (Index group = 0; group < s.groups.count; ++group)
      sum += s.statistics[s.group_cell(u, group) * duos + place / 4][place % 4];
    const op::NormedConv<float>& conv = s.layers[unit.layer].conv;
    (place % 2 == 0 ? conv.mean : conv.variance).gradient[unit.first_channel() + place / 2] += weight * sum;
  });
}

/// Of a thread's two channels. A unit without a norm has only a bias, as beta.
struct DuoNorm {
  Floats<2> mean, inverse_deviation, gamma, beta;

  __device__ DuoNorm(const Floats<4>& affine, const Floats<4>& statistics, bool is_normed)
      : mean{statistics[0], statistics[2]},
        inverse_deviation{1, 1},
        gamma{affine[0], affine[2]},
        beta{affine[1], affine[3]} {
    constexpr auto epsilon = static_cast<float>(op::norm_epsilon);
    if (is_normed)
      inverse_deviation = {inverse_root(statistics[1] + epsilon), inverse_root(statistics[3] + epsilon)};
  }

  [[nodiscard]] __device__ float standardised(float x, int c) const {
    return (x - mean[c]) * inverse_deviation[c];
  }
};

/// The sum over the block of what each thread has for its two hidden values.
__device__ inline Floats<2> sum_over_duos(Floats<2> own) {
  auto& by_warp = shared<PatchShared>().by_warp;
  own = sum_lanes<4, 32>(own);
  if (lane() < 4) by_warp[warp()][lane()] = own;
  barrier();
  own = by_warp[0][lane() % 4];
  MANIERA_UNROLLED
  for (int other = 1; other < 4; ++other) own += by_warp[other][lane() % 4];
  return own;
}

}  // namespace maniera::cuda
