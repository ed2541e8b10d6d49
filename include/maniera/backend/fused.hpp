// Whole blocks as single operations. A back end may take one or leave it: room_for(operation) gives the
// number of values it wants to keep for the backward pass, or nothing. The layer in nn/ then runs the
// unfused twin, which defines the result.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>

#include "maniera/backend/operations.hpp"

namespace maniera {
namespace op {

/// A parameter. The backward pass adds to `gradient`.
template <class T>
struct Trained {
  const T* value{};
  T* gradient{};
};

/// A dense layer's weight and bias, or a norm's gamma and beta.
template <class T>
struct Affine {
  Trained<T> weight{}, bias{};
};

/// A 3x3 convolution and the batch norm after it. In training, the forward pass adds the
/// groups' statistics to the `gradient` of the running ones.
template <class T>
struct NormedConv {
  Index in{}, out{};
  Trained<T> weight{}, gamma{}, beta{}, mean{}, variance{};
};

template <class T>
struct Excitation {
  Index channels{}, hidden{};
  Affine<T> squeeze{}, excite{};
};

template <class T>
struct ResidualWeights {
  NormedConv<T> first{}, second{};
  Excitation<T> se{};
};

/// maniera::ResidualBlock on x[boards, height, width, channels]. Without `groups` its batch norms are frozen.
template <class T>
struct ResidualBlock {
  static constexpr bool fused = true;
  Index boards{};
  Segments groups{};
  T group_weight{};
  ResidualWeights<T> weights{};
  WeightVersion version{};
  const T* x{};
  T *kept{}, *y{};
  BoardSize board{};
  /// As in Conv.
  bool is_inference{};
};
template <class T>
struct ResidualBlockBackward {
  static constexpr bool fused = true;
  ResidualBlock<T> forward;
  const T* dy{};
  Gradient<T> dx{};
};

/// maniera::ResidualTower with frozen batch norms, for inference alone. `blocks` is in the host's memory.
template <class T>
struct Tower {
  static constexpr bool fused = true;
  Index boards{};
  NormedConv<T> stem{};
  std::span<const ResidualWeights<T>> blocks{};
  WeightVersion version{};
  const T* x{};
  BitPlanes planes{};
  T* y{};
  BoardSize board{};
};

/// A convolution, then batch norm and ReLU. One without a gamma has neither, and beta is its bias.
template <class T>
struct StackLayer {
  NormedConv<T> conv{};
  /// If it has channels, this layer ends a residual block that the layer before began.
  Excitation<T> se{};
  bool is_1x1{};
  /// A side layer gives the stack's second result. The next layer reads the same input, to which no gradient
  /// flows back from here.
  bool is_side{};
  /// Whether its result is the mean over the squares.
  bool is_pooled{};
};

/// maniera::ConvStack on x[boards, 8, 8, planes], which needs no gradient. Without `groups` its batch norms
/// are frozen.
template <class T>
struct ConvStack {
  static constexpr bool fused = true;
  Index boards{};
  Segments groups{};
  T group_weight{};
  bool differentiates{};
  /// In the host's memory, and a copy in the back end's.
  std::span<const StackLayer<T>> layers{};
  const StackLayer<T>* layers_on_device{};
  const T* x{};
  T* kept{};
  /// The last layer's result, and the side layer's if there is one.
  std::array<T*, 2> y{};
};
template <class T>
struct ConvStackBackward {
  static constexpr bool fused = true;
  ConvStack<T> forward;
  /// Null stands for zeros.
  std::array<const T*, 2> dy{};
};

/// maniera::TransformerBlock on x[games.rows, width].
template <class T>
struct TransformerBlock {
  static constexpr bool fused = true;
  Segments games{};
  Index width{}, heads{}, head_width{}, mlp_width{};
  Affine<T> norm1{}, qkv{}, out{}, norm2{}, up{}, down{};
  const T* x{};
  T *kept{}, *y{};
  /// Whether the back end is not IsFullyFused. The CPU then declines.
  bool may_have_own_kernels{};
};
template <class T>
struct TransformerBlockBackward {
  static constexpr bool fused = true;
  TransformerBlock<T> forward;
  const T* dy{};
  Gradient<T> dx{};
};

/// maniera::PostNormBlock on x[batch, places, width] and codes[batch, heads, template_count]. Frozen
/// templates have no gradient. Only the CPU has it.
template <class T>
struct PostNormBlock {
  static constexpr bool fused = true;
  static constexpr const char* name = "PostNormBlock";
  Index batch{}, places{}, width{}, heads{}, mlp_width{}, template_count{};
  T epsilon{};
  Trained<T> templates{}, norm1{}, norm2{};
  Affine<T> qkv{}, out{}, up{}, down{};
  WeightVersion version{};
  /// Whether no backward pass follows.
  bool is_inference{};
  const T *codes{}, *x{};
  T *kept{}, *y{};

  /// Of the products of queries and keys.
  [[nodiscard]] T scale() const { return std::sqrt(static_cast<T>(heads) / static_cast<T>(width)); }

  [[nodiscard]] Cost cost() const {
    const Index rows = batch * places;
    return Cost::of_product(rows, width, 4 * width + 2 * mlp_width) +
           Cost::of_pass(rows * places, static_cast<double>(4 * width + (2 * template_count + 24) * heads),
                         0) +
           Cost::of_pass(rows * mlp_width, 30, 0);
  }
};
template <class T>
struct PostNormBlockBackward {
  static constexpr bool fused = true;
  static constexpr const char* name = "PostNormBlockBackward";
  PostNormBlock<T> forward;
  const T* dy{};
  Gradient<T> dx{}, dcodes{};
};

}  // namespace op

template <class B, class Operation>
concept MayFuse = requires(B device, Operation operation) { device.room_for(operation); };

/// A back end that names itself `FullyFused` is offered blocks and towers on any board, and others on 8x8
/// alone. A derived class must say so again, since a block would go round its own kernels.
template <class B>
concept IsFullyFused = std::same_as<B, typename B::FullyFused>;

template <class B, class Operation>
concept Runs = !requires { Operation::fused; } || MayFuse<B, Operation> ||
               requires(B device, Operation operation) { device.room_for(operation.forward); };

}  // namespace maniera
