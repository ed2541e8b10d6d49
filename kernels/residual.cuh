// A residual block in six launches forward and ten backward. No normalised tensor is ever stored.
#pragma once

#include "dense.cuh"
#include "excite.cuh"

namespace maniera::cuda {

/// What the forward pass keeps.
struct ResidualState {
  struct Layer {
    Boards raw;
    Pair* moments;
    StatisticsOut statistics;
    Norm norm;
  };

  ResidualState(const Context& context, const op::ResidualBlock<float>& f)
      : room(f.kept, context.half()),
        packed_size(packing(f, 0).size()),
        packed(room.values(4 * packed_size)),
        first(layer(f, f.weights.first)),
        second(layer(f, f.weights.second)),
        excite{f.weights.se,
               second.norm,
               second.raw,
               second.moments,
               room.floats(f.boards * gates_size(f.weights.se)),
               boards_of(f.y, f.weights.se.channels)} {}

  /// The two convolutions, then the two flipped for their inputs' gradients.
  static constexpr Packing packing(const op::ResidualBlock<float>& f, Index which) {
    const auto channels = static_cast<int>(f.weights.se.channels);
    return {which % 2 == 0 ? f.weights.first.weight.value : f.weights.second.weight.value, channels, channels,
            which >= 2};
  }
  [[nodiscard]] Values weights(Index which) const { return packed.from(which * packed_size); }
  [[nodiscard]] Source activated() const { return {first.raw, Source::activated, first.norm}; }

  Room room;
  Index packed_size;
  Values packed;
  Layer first, second;
  Excite excite;

 private:
  Layer layer(const op::ResidualBlock<float>& f, const op::NormedConv<float>& conv) {
    const bool frozen = f.groups.count == 0;
    float* mean = room.floats(f.groups.count * conv.out);
    float* variance = room.floats(f.groups.count * conv.out);
    return {boards_of(room.values(f.boards * 64 * conv.out), conv.out),
            room.pairs(f.boards * conv.out),
            {mean, variance, conv.mean.gradient, conv.variance.gradient, f.group_weight},
            {f.groups, conv.out, conv.gamma.value, conv.beta.value, frozen ? conv.mean.value : mean,
             frozen ? conv.variance.value : variance}};
  }
};

inline std::optional<Index> room_for(const Context& context, const op::ResidualBlock<float>& f) {
  if (std::max(f.weights.se.channels, f.weights.se.hidden) > most_excited) return std::nullopt;
  return ResidualState(context, f).room.used();
}

inline void run(Context& context, const op::ResidualBlock<float>& f) {
  const ResidualState s(context, f);
  const Boards x = boards_of(f.x, f.weights.se.channels);
  const Values packed = s.packed;
  const Index size = s.packed_size;
  const Precision precision = context.options.precision;
  for_each(context, 4 * size, [=] __device__(Index i) {
    ResidualState::packing(f, i / size).write(i % size, packed.from(i / size * size), precision);
  });
  convolve(context, f.boards, {x}, s.weights(0), {s.first.raw, Sink::measured, s.first.moments});
  merge_moments(context, f.groups, x.channels, s.first.moments, s.first.statistics);
  convolve(context, f.boards, s.activated(), s.weights(1), {s.second.raw, Sink::measured, s.second.moments});
  merge_moments(context, f.groups, x.channels, s.second.moments, s.second.statistics);
  context.launch(excite_kernel, {f.boards, 1, sizeof(Gates)}, s.excite, x);
}

inline void run(Context& context, const op::ResidualBlockBackward<float>& b) {
  const op::ResidualBlock<float>& f = b.forward;
  const ResidualState s(context, f);
  const Index channels = f.weights.se.channels;
  const Boards dx = boards_of(b.dx.data, channels);
  const Boards dsecond = boards_of(context.values(f.boards * 64 * channels), channels);
  const Boards dfirst = boards_of(context.values(f.boards * 64 * channels), channels);
  Pair* sums = context.pairs(f.boards * channels);
  float* gate_slopes = context.floats(f.boards * gates_size(f.weights.se));
  // From the gradient of a normalised output to that of the convolution's, as the next kernels will load it.
  const auto through_norm = [&](Boards dnormed, const ResidualState::Layer& layer,
                                const op::NormedConv<float>& conv) {
    return Source{dnormed, Source::norm_gradient,
                  merge_slopes(context, layer.norm, f.boards, 64, sums, {conv.gamma.gradient, true},
                               {conv.beta.gradient, true}),
                  layer.raw};
  };

  context.launch(excite_backward_kernel, {f.boards, 1, sizeof(ExciteBackwardShared)}, s.excite,
                 {boards_of(b.dy, channels), dsecond, sums, dx, b.dx.add, gate_slopes});
  add_excitation_gradients(context, f.boards, f.weights.se, s.excite.stored, gate_slopes);
  const Source second = through_norm(dsecond, s.second, f.weights.second);
  weight_gradient(context, f.boards, s.activated(), second, {f.weights.second.weight.gradient, true});
  convolve(context, f.boards, second, s.weights(3),
           {dfirst, Sink::relu_gradient, sums, s.first.norm, s.first.raw});
  const Source first = through_norm(dfirst, s.first, f.weights.first);
  weight_gradient(context, f.boards, {boards_of(f.x, channels)}, first,
                  {f.weights.first.weight.gradient, true});
  if (b.dx) convolve(context, f.boards, first, s.weights(2), {.boards = dx, .add = true});
}

}  // namespace maniera::cuda
