// Offers a back end all of a network's convolutions on 8x8 boards as one operation.
#pragma once

#include <array>
#include <optional>

#include "maniera/nn/layers.hpp"

namespace maniera {

/// Layers add themselves in their order. The last gives the first result, and a side layer the second.
template <Backend B>
class ConvStack {
 public:
  using T = ScalarOf<B>;
  using Results = std::array<Var<B>, 2>;

  /// Calls add_layers(ConvStack&), and gives nothing if the caller has to run those layers one by one.
  template <class AddLayers>
  static std::optional<Results> try_on([[maybe_unused]] const Var<B>& x,
                                       [[maybe_unused]] const NormMode& mode,
                                       [[maybe_unused]] const AddLayers& add_layers) {
    if constexpr (MayFuse<B, op::ConvStack<T>>) {
      const Shape& s = x.shape();
      if (x.needs_gradient() || x.size() == 0 || s != Shape{s[0], 8, 8, s.channels()} ||
          (mode.groups.count > 0 && mode.groups.rows != s[0]))
        return std::nullopt;
      ConvStack stack(x, mode);
      add_layers(stack);
      return stack.run();
    }
    return std::nullopt;
  }

  /// A fused backward pass does all the gradients, so no layer may be frozen in part or whole. The layer that
  /// it returns may still be changed.
  op::StackLayer<T>& add(const Conv<B>& conv, const BatchNorm<B>* norm, Trains trains) {
    const Shape& s = conv.shape();
    const bool needs_all = x_.tape().differentiates() || mode_.groups.count > 0;
    fits_ &= (trains == Trains::all || !needs_all) && s[0] == s[1] && (s[0] == 1 || s[0] == 3) &&
             count_ + 1 < most_layers;
    count_ = std::min(count_, most_layers - 1);
    norms_[count_] = norm;
    const op::Affine<T> own = conv.trained();
    return *new (layers_ + count_++) op::StackLayer<T>{
        .conv = norm != nullptr ? norm->after(conv) : op::NormedConv<T>{s[2], s[3], own.weight, {}, own.bias},
        .is_1x1 = s[0] == 1};
  }

 private:
  static constexpr Index most_layers = 64;

  ConvStack(const Var<B>& x, const NormMode& mode)
      : x_(x), mode_(mode), layers_(x.tape().template allocate_on_host<op::StackLayer<T>>(most_layers)) {}

  std::optional<Results> run() {
    Tape<B>& tape = x_.tape();
    const std::span<const op::StackLayer<T>> layers(layers_, count_);
    op::ConvStack<T> forward{.boards = x_.shape()[0],
                             .groups = mode_.groups,
                             .group_weight = static_cast<T>(mode_.group_weight),
                             .differentiates = tape.differentiates(),
                             .layers = layers,
                             .x = x_.data()};
    const std::optional<Index> room = fits_ && count_ > 0 && layers[0].conv.in == x_.shape().channels()
                                          ? tape.device().room_for(forward)
                                          : std::nullopt;
    if (!room) return std::nullopt;
    forward.layers_on_device = tape.upload(layers);
    forward.kept = tape.allocate(*room);
    for (Index i = 0; i < count_; ++i) {
      const op::StackLayer<T>& layer = layers[i];
      if (norms_[i] != nullptr) norms_[i]->count_pass(tape, mode_);
      tape.will_write_kernels(layer.conv.weight.gradient +
                              (layer.is_1x1 ? 1 : 9) * layer.conv.in * layer.conv.out);
      tape.will_write_kernels(layer.se.excite.weight.gradient + 2 * layer.se.channels * layer.se.hidden);
    }
    // The backward pass waits at this value for both results' gradients. Nothing between overwrites those.
    const Var<B> junction = tape.result_of_parameters({}, x_);
    auto* backward =
        new (tape.template allocate_on_host<op::ConvStackBackward<T>>(1)) op::ConvStackBackward<T>{};
    Results results;
    for (const op::StackLayer<T>& layer : layers) {
      if (!layer.is_side && &layer != &layers.back()) continue;
      const std::size_t which = layer.is_side ? 1 : 0;
      results[which] = tape.result(
          layer.is_pooled ? Shape{forward.boards, layer.conv.out} : x_.shape().with_channels(layer.conv.out),
          junction);
      forward.y[which] = results[which].data();
      results[which].on_backward([=](const T* dy) {
        std::ignore = junction.gradient();
        backward->dy[which] = dy;
      });
    }
    tape.run(backward->forward = forward);
    junction.on_backward([backward, &tape](const T*) {
      tape.run(*backward);
      backward->dy = {};
    });
    return results;
  }

  Var<B> x_;
  NormMode mode_;
  op::StackLayer<T>* layers_;
  std::array<const BatchNorm<B>*, most_layers> norms_{};
  Index count_ = 0;
  bool fits_ = true;
};

}  // namespace maniera
