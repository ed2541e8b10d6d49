// A stack of convolutions as its kernels see it: a list of units, and where each keeps what.
#pragma once

#include <vector>

#include "patch.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

/// The widest hidden layer of a squeeze-excitation: two values for each of a duo's four lanes.
inline constexpr int most_hidden = 8;

/// Up to 64 of a layer's output channels.
struct Unit {
  std::uint8_t layer, tile, channels;
  /// Its input: the number of chunks, and the place among the kept tiles.
  std::uint8_t chunks, input;
  /// If it ends a residual block: how many have ended before.
  std::uint8_t block;
  /// Which of the stack's results it is part of, from 1; 0 if it is the next units' input.
  std::uint8_t result;
  bool is_normed : 1, keeps_input : 1, passes_gradient : 1;
  bool feeds_block : 1, opens_block : 1, ends_block : 1;

  [[nodiscard]] constexpr int first_channel() const { return 64 * tile; }
  [[nodiscard]] constexpr int warps() const { return (channels + 15) / 16; }
};

/// A unit's small parameters, with zeros for the channels that it lacks.
struct UnitConstants {
  /// By duo, twice gamma and beta; twice the running mean and variance; two scales' and two shifts' biases.
  Floats<4> affine[duos], running[duos], gate_bias[duos];
  /// By thread, from its two channels to its two hidden values, and from each of those to the four gates.
  Floats<4> squeeze[patch_threads], excite[2][patch_threads];
  Floats<4> hidden_bias[4];
};

/// Of one board's squeeze-excitation. Forward a duo has two means and two scales, and backward the gradients
/// of its four gates.
struct ExciteNotes {
  Floats<4> duo[duos];
  Floats<2> hidden[most_hidden / 2];
};

struct StackResult {
  /// The values in the forward pass, and in the backward pass their gradient or null.
  float* data;
  int channels;
  bool is_pooled;
};

/// One launch takes the units [first, end). If batch norm trains, it stops at each norm, and the next launch
/// takes up the units on the other side of `middle`.
struct Pass {
  int first, middle, end;
};

struct Stack {
  static constexpr int most_units = 64;

  int boards, planes, count;
  /// 1 if the stem's input is two tiles. A job is a unit and one of its input's tiles.
  int extra_jobs;
  Segments groups;
  /// Whether a backward pass may follow.
  bool keeps;
  /// With many boards, merging the norms' sums is a launch of its own, and so is each layer's weight
  /// gradient.
  bool is_large;
  const op::StackLayer<float>* layers;
  const float* x;
  StackResult results[2];

  /// Each job's, and then each unit's flipped.
  Wide* weights;
  UnitConstants* constants;
  /// All that follow are [unit, tile or block][board, or group for `statistics`][...].
  Wide *inputs, *raw;
  /// A bit for each value of a thread's patch that its ReLU let pass.
  Word* masks;
  /// By duo, twice a mean and a variance.
  Floats<4>*moments, *statistics;
  ExciteNotes* notes;
  /// The skip, or its gradient, from one launch to a later one.
  Wide* carry;
  Unit units[most_units];

  [[nodiscard]] constexpr bool trains_norms() const { return groups.count > 0; }
  [[nodiscard]] constexpr int jobs() const { return count + extra_jobs; }
  [[nodiscard]] constexpr int unit_of(int job) const { return job > extra_jobs ? job - extra_jobs : 0; }
  [[nodiscard]] constexpr int input_tile_of(int job) const { return job > extra_jobs ? 0 : job; }
  [[nodiscard]] constexpr int job_of(int unit) const { return unit > 0 ? unit + extra_jobs : 0; }
  [[nodiscard]] constexpr Wide* weights_of(int job) const { return weights + job * 4 * chunk_wides; }
  [[nodiscard]] constexpr Index cell(int unit, Index board) const { return Index{unit} * boards + board; }
  [[nodiscard]] constexpr Index group_cell(int unit, Index group) const {
    return unit * groups.count + group;
  }
};

/// What the backward pass adds to that.
struct StackGradients {
  /// Of the convolutions' outputs, for the latest `ring` units.
  Wide* draw;
  int ring;
  /// By duo, twice the sums of d and of d * standardised(raw), where d is the gradient of the norm's output;
  /// and their means over the groups.
  Floats<4>*sums, *slopes;
  ExciteNotes* notes;

  [[nodiscard]] constexpr Wide* draw_of(const Stack& s, int unit, Index board) const {
    return draw + s.cell(unit % ring, board) * PackedPatch::wides;
  }
};

inline bool suits_stack(const Context& context, const op::ConvStack<float>& f) {
  Index units = 0, sides = 0, channels = f.layers[0].conv.in;
  for (std::size_t i = 0; i < f.layers.size(); ++i) {
    const op::StackLayer<float>& layer = f.layers[i];
    const bool is_last = i + 1 == f.layers.size(), is_normed = layer.conv.gamma.value != nullptr;
    if (layer.conv.in != channels || (layer.is_side && (i == 0 || is_last || ++sides > 1))) return false;
    const bool is_head = layer.is_side || is_last;
    if (is_head ? layer.conv.out % 4 != 0 : layer.conv.out > 64 || !is_normed || layer.is_pooled)
      return false;
    if (layer.se.channels > 0) {
      // The skip is the result of the layer two before.
      const bool has_skip = i >= 2 && !f.layers[i - 1].is_side && f.layers[i - 1].se.channels == 0 &&
                            !f.layers[i - 2].is_side && f.layers[i - 2].conv.out == layer.conv.out;
      if (!has_skip || layer.is_side || !is_normed || layer.se.channels != layer.conv.out ||
          layer.se.hidden > most_hidden)
        return false;
    }
    if (!layer.is_side) channels = layer.conv.out;
    units += ceil_div(layer.conv.out, 64);
  }
  const op::NormedConv<float>& stem = f.layers[0].conv;
  return context.half() && stem.in <= 128 && stem.out <= 64 && units <= Stack::most_units &&
         f.boards <= INT32_MAX;
}

/// Cuts the stack's tensors from `room`.
inline Stack plan_stack(const Context& context, const op::ConvStack<float>& f, Room& room) {
  const auto byte = [](Index value) { return static_cast<std::uint8_t>(value); };
  Stack s{};
  s.boards = static_cast<int>(f.boards);
  s.planes = static_cast<int>(f.layers[0].conv.in);
  s.extra_jobs = s.planes > 64 ? 1 : 0;
  s.groups = f.groups;
  s.keeps = f.differentiates;
  s.is_large = s.trains_norms() &&
               (f.groups.longest > 64 || f.boards > Index{8} * context.properties.multiProcessorCount);
  s.layers = f.layers_on_device;
  s.x = f.x;
  Index tiles = 0, blocks = 0;
  bool has_new_input = true;
  for (Index number = 0; number < std::ssize(f.layers); ++number) {
    const op::StackLayer<float>& layer = f.layers[number];
    const auto ends_block = [&](Index at) {
      return at < std::ssize(f.layers) && f.layers[at].se.channels > 0;
    };
    const int result = layer.is_side ? 2 : number + 1 == std::ssize(f.layers) ? 1 : 0;
    if (result > 0)
      s.results[result - 1] = {f.y[result - 1], static_cast<int>(layer.conv.out), layer.is_pooled};
    for (Index first = 0; first < layer.conv.out; first += 64) {
      if (has_new_input) tiles += ceil_div(layer.conv.in, 64);
      s.units[s.count++] = {.layer = byte(number),
                            .tile = byte(first / 64),
                            .channels = byte(std::min<Index>(64, layer.conv.out - first)),
                            .chunks = byte(ceil_div(layer.conv.in, 16)),
                            .input = byte(number == 0 ? 0 : tiles - 1),
                            .block = byte(blocks),
                            .result = byte(result),
                            .is_normed = layer.conv.gamma.value != nullptr,
                            .keeps_input = std::exchange(has_new_input, result == 0),
                            .passes_gradient = number > 0 && !layer.is_side,
                            .feeds_block = ends_block(number + 2),
                            .opens_block = ends_block(number + 1),
                            .ends_block = ends_block(number)};
    }
    blocks += ends_block(number) ? 1 : 0;
  }
  const Index kept = s.keeps ? f.boards : 0, measured = s.trains_norms() ? f.boards : 0;
  s.weights = room.array<Wide>(Index{s.jobs() + s.count} * 4 * chunk_wides);
  s.constants = room.array<UnitConstants>(s.count);
  s.inputs = room.array<Wide>(tiles * kept * tile_wides);
  s.raw = room.array<Wide>(s.count * std::max(kept, measured) * PackedPatch::wides);
  s.masks = room.array<Word>(s.count * kept * patch_threads);
  s.statistics = room.array<Floats<4>>(s.count * f.groups.count * duos);
  s.notes = room.array<ExciteNotes>(blocks * kept);
  return s;
}

/// Where the runs of units that share an input begin and end. Any three in a row are a Pass.
inline std::vector<int> stage_bounds(const Stack& s) {
  std::vector<int> bounds{0};
  for (int u = 0; u < s.count; ++u) {
    if (s.units[u].keeps_input) bounds.push_back(u);
  }
  bounds.insert(bounds.end(), 2, s.count);
  return bounds;
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
