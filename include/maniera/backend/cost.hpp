// What each operation has to compute and to move, for the profiler. Bytes are those of its fp32 inputs and
// outputs touched once; a function such as exp counts as a few FLOPs.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "maniera/backend/cpu/tiling.hpp"
#include "maniera/backend/fused.hpp"

namespace maniera::op {

/// The CPU's kernels do less than the direct method: Winograd's about a quarter of the products, except
/// for inference in int8, and first layers only those of inputs that are not zero. FLOPs are the ones done,
/// or a kernel could beat the roofline.
enum class Method : std::uint8_t { direct, cpu, cpu_int8 };

namespace detail {

inline Cost convolution(const ConvShape& s, Method method, const BitPlanes& planes = {}) {
  Index products = s.squares() * s.taps() * s.in * s.out;
  if (method == Method::cpu && s.kernel_height == 3 && s.kernel_width == 3) {
    const cpu::Tiling tiling(s.height, s.width);
    products = s.boards * tiling.tiles() * tiling.points() * s.in * s.out;
  }
  if (method != Method::direct && planes.count > 0) {
    products = s.squares() * s.taps() * s.out;
    for (const std::uint64_t set : std::span(planes.sets, s.boards * planes.count))
      products += (~set == 0 ? 1 : std::popcount(set)) * s.taps() * s.out;
  }
  return {Cost::of_pass(products, 2, 0).flops,
          Cost::of_pass(s.squares() * (s.in + s.out) + s.taps() * s.in * s.out, 0, 1).bytes,
          concat(s.boards, 'x', s.in, '>', s.out, ' ', s.kernel_height, 'x', s.kernel_width)};
}

inline Method in_training(Method method) { return std::min(method, Method::cpu); }

template <class Block>
Cost block_convolution(const Block& f, const NormedConv<float>& conv, Method method,
                       const BitPlanes& planes = {}) {
  return convolution({f.boards, f.board.height, f.board.width, conv.in, conv.out, 3, 3}, method, planes);
}

template <class Backward>
double gradients(const Backward& b) {
  return (b.dx ? 1 : 0) + (b.dweight ? 1 : 0);
}

}  // namespace detail

// clang-format off
inline Cost cost(const Fill<float>& f, Method) { return Cost::of_pass(f.size, 0, 1); }
inline Cost cost(const Combine<float>& f, Method) { return Cost::of_pass(f.size, f.b ? 3 : 1, f.b ? 3 : 2); }
inline Cost cost(const SumRows<float>& f, Method) { return Cost::of_pass(f.rows * f.channels, 1, 1); }
inline Cost cost(const ExpandPlanes<float>& f, Method) { return Cost::of_pass(f.boards * f.squares * f.planes, 0, 1); }
inline Cost cost(const SquaredNorm<float>& f, Method) { return Cost::of_pass(f.size, 2, 1); }
inline Cost cost(const SgdUpdate<float>& f, Method) { return Cost::of_pass(f.update.size, 9, 6); }
inline Cost cost(const AdamWUpdate<float>& f, Method) { return Cost::of_pass(f.update.size, 16, 8); }
inline Cost cost(const Activation<float>& f, Method) { return Cost::of_pass(f.size, f.function == Function::relu ? 1 : 30, 2); }
inline Cost cost(const BatchNorm<float>& f, Method) { return Cost::of_pass(f.boards * f.squares * f.channels, f.frozen() ? 4 : 8, 2); }
inline Cost cost(const GatedSkip<float>& f, Method) { return Cost::of_pass(f.boards * f.squares * f.channels, 4, 3); }
inline Cost cost(const SegmentMean<float>& f, Method) { return Cost::of_pass(f.segments.rows * f.channels, 1, 1); }
inline Cost cost(const Gather<float>& f, Method) { return Cost::of_pass(f.rows * f.out, 0, 2); }
inline Cost cost(const CrossEntropy<float>& f, Method) { return Cost::of_pass(f.rows * f.classes, 24, 2); }
inline Cost cost(const LayerNorm<float>& f, Method) { return Cost::of_pass(f.rows * f.channels, 8, 2); }
inline Cost cost(const AddPositions<float>& f, Method) { return Cost::of_pass(f.segments.rows * f.channels, 1, 2); }
inline Cost cost(const UnitRows<float>& f, Method) { return Cost::of_pass(f.rows * f.channels, 3, 2); }
inline Cost cost(const CentroidLogits<float>& f, Method) { return Cost::of_product(f.players * f.games, f.channels, f.players); }
// clang-format on

inline Cost cost(const Conv<float>& f, Method method) {
  const ConvShape& s = f.shape;
  Cost result = detail::convolution(s, f.is_inference ? method : detail::in_training(method), f.planes);
  if (method != Method::direct && f.wanted.starts != nullptr)
    result.flops = Cost::of_pass(f.wanted.starts[s.boards] * s.taps() * s.in, 2, 0).flops;
  return result;
}

inline Cost cost(const Linear<float>& f, Method method) {
  Cost result = Cost::of_product(f.rows, f.in, f.out);
  if (method != Method::direct && (f.sparse || f.rows == 1))
    result.flops =
        Cost::of_pass(std::count_if(f.x, f.x + f.rows * f.in, [](float x) { return x != 0; }) * f.out, 2, 0)
            .flops;
  return result;
}

inline Cost cost(const Attention<float>& f, Method) {
  return Cost::of_pass(f.segments.rows * f.heads * f.head_width, 4 * static_cast<double>(f.segments.longest),
                       4);
}

inline Cost cost(const ResidualBlock<float>& f, Method method) {
  return detail::block_convolution(f, f.weights.first,
                                   f.is_inference ? method : detail::in_training(method)) *
             2 +
         Cost::of_pass(f.boards * f.board.squares() * f.weights.se.channels, 16, 3);
}

inline Cost cost(const Tower<float>& f, Method method) {
  Cost result = detail::block_convolution(f, f.stem, detail::in_training(method), f.planes);
  for (const ResidualWeights<float>& block : f.blocks)
    result = result + Cost{detail::block_convolution(f, block.first, method).flops,
                           Cost::of_pass(block.first.in * block.first.out, 0, 9).bytes} *
                          2;
  return result;
}

inline Cost cost(const ConvStack<float>& f, Method method) {
  Cost result{0, 0, concat(f.boards, 'x', f.layers.size(), " layers")};
  for (const StackLayer<float>& layer : f.layers) {
    const Index side = layer.is_1x1 ? 1 : 3;
    result =
        result + detail::convolution({f.boards, 8, 8, layer.conv.in, layer.conv.out, side, side}, method);
  }
  return result;
}

inline Cost cost(const TransformerBlock<float>& f, Method method) {
  const Index rows = f.games.rows, inner = f.heads * f.head_width;
  return Cost::of_product(rows, f.width, f.mlp_width) * 2 + Cost::of_product(rows, f.width, 3 * inner) +
         Cost::of_product(rows, inner, f.width) +
         cost(Attention<float>{f.games, f.heads, f.head_width}, method) +
         Cost::of_pass(rows * f.width, 20, 9) + Cost::of_pass(rows * f.mlp_width, 30, 2);
}

inline Cost cost(const LinearBackward<float>& b, Method method) {
  return cost(b.forward, method) * detail::gradients(b);
}
inline Cost cost(const ConvBackward<float>& b, Method method) {
  return cost(b.forward, method) * detail::gradients(b);
}
inline Cost cost(const SegmentMeanBackward<float>& b, Method method) { return cost(b.forward, method); }
inline Cost cost(const CrossEntropyBackward<float>& b, Method) {
  return Cost::of_pass(b.forward.rows * b.forward.classes, 1, 2);
}
inline Cost cost(const GatherBackward<float>& b, Method) {
  return Cost::of_pass(b.forward.rows * (b.forward.in + b.forward.out), 0, 1);
}

/// Other operations may say it themselves. Else a backward pass does about twice the arithmetic of its
/// forward one, on half as many tensors again.
template <class Operation>
Cost cost(const Operation& operation, [[maybe_unused]] Method method) {
  if constexpr (requires { operation.cost(); }) {
    return operation.cost();
  } else if constexpr (requires { operation.forward; }) {
    const Cost forward = cost(operation.forward, method);
    return {2 * forward.flops, 1.5 * forward.bytes, forward.shape};
  } else {
    return {};
  }
}

}  // namespace maniera::op
