// The whole residual tower in one launch, for inference that stack/ does not take.
//
// One block for each board. The board stays in shared memory and the skip in registers, so the only traffic
// is the input, the output and the weights' stream from L2. Shared memory bounds it, as in conv.cuh.
#pragma once

#include "dense.cuh"
#include "excite.cuh"

namespace maniera::cuda {

template <Precision P>
struct TowerShared {
  ConvShared<P> conv;
  Gates gates;
};

struct TowerView {
  Boards x, y;
  op::NormedConv<float> stem;
  const op::ResidualWeights<float>* blocks;
  int block_count;
  /// Every convolution's, one after another.
  const void* packed;
};

template <Precision P>
MANIERA_KERNEL tower_kernel(TowerView tower) {
  auto& s = shared<TowerShared<P>>();
  const int c = strip_channel();
  const int channels = tower.y.channels;
  const auto* weights = static_cast<const Element<P>*>(tower.packed);
  const auto conv_norm = [&](const op::NormedConv<float>& conv, auto load) {
    Strip strip = convolve_board<P>(weights, static_cast<int>(conv.in), load);
    weights += ceil_div(conv.in, tile_channels) * 9 * tap_elements;
    const Norm frozen{{}, conv.out, conv.gamma.value, conv.beta.value, conv.mean.value, conv.variance.value};
    const ChannelNorm norm = c < channels ? frozen.at(0, c) : ChannelNorm{};
    for_strip([&](int i) { strip[i] = norm(strip[i]); });
    return strip;
  };

  Strip x = conv_norm(tower.stem, [&](int channel) { return tower.x.load(block_x(), channel); });
  for_strip([&](int i) { x[i] = relu(x[i]); });
  for (int number = 0; number < tower.block_count; ++number) {
    const op::ResidualWeights<float>& block = tower.blocks[number];
    Strip y = conv_norm(block.first, [&](int) { return x; });
    for_strip([&](int i) { y[i] = relu(y[i]); });
    y = conv_norm(block.second, [&](int) { return y; });
    Pair sum{};
    for_strip([&](int i) { sum.first += y[i]; });
    sum = sum_strips(sum, s.conv.sums);
    if (strip_start() == 0) s.gates.means[c] = sum.first / 64;
    compute_gates(s.gates, block.se);
    if (c >= channels) continue;
    const float scale = sigmoid(s.gates.gates[c]);
    for_strip([&](int i) { x[i] = relu(scale * y[i] + s.gates.gates[channels + c] + x[i]); });
  }
  tower.y.store(block_x(), c, x);
}

/// A graph would replay it with the weights as they were packed at the capture.
inline std::optional<Index> room_for(const Context& context, const op::Tower<float>& f) {
  const bool fits =
      f.stem.out <= tile_channels && (f.blocks.empty() || f.blocks[0].se.hidden <= most_excited);
  return fits && context.recording == nullptr ? std::optional<Index>(0) : std::nullopt;
}

inline void run(Context& context, const op::Tower<float>& f) {
  const auto packing = [](const op::NormedConv<float>& conv) {
    return Packing{conv.weight.value, static_cast<int>(conv.in), static_cast<int>(conv.out)};
  };
  const Index count = std::ssize(f.blocks);
  const Index elements = packing(f.stem).size() + 2 * count * 9 * tap_elements;
  const char* packed = context.prepared.get<char>(
      f.version, f.stem.weight.value, 0, elements * (context.half() ? 2 : 4), [&](char* room) {
        Values next(room, context.half());
        const auto add = [&](const op::NormedConv<float>& conv) {
          next = pack(context, packing(conv), next).from(packing(conv).size());
        };
        add(f.stem);
        for (const op::ResidualWeights<float>& block : f.blocks) {
          add(block.first);
          add(block.second);
        }
      });
  const auto* blocks = context.prepared.get<op::ResidualWeights<float>>(
      f.version, f.stem.weight.value, 1, count, [&](void* room) {
        context.uploads.copy(static_cast<char*>(room), reinterpret_cast<const char*>(f.blocks.data()),
                             f.blocks.size_bytes());
      });
  const TowerView tower{
      boards_of(f.x, f.stem.in), boards_of(f.y, f.stem.out), f.stem, blocks, static_cast<int>(count), packed};
  with_precision(context, [&](auto tag) {
    constexpr Precision precision = decltype(tag)::value;
    context.launch(tower_kernel<precision>, {f.boards, 1, sizeof(TowerShared<precision>)}, tower);
  });
}

}  // namespace maniera::cuda
