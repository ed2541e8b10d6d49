// The move predictor that an encoder starts from, and that says what a player was expected to choose.
#pragma once

#include <span>
#include <vector>

#include "maniera/core/matrix.hpp"
#include "maniera/models/maia.hpp"
#include "maniera/models/style.hpp"

namespace maniera::style {

/// An encoder's file holds its base under these names.
inline constexpr const char* base_prefix = "base.";

inline void add_base(Weights& encoder, const Weights& base) {
  for (const auto& [name, tensor] : base.tensors) encoder.tensors[base_prefix + name] = tensor;
  MaiaConfig::of(base).for_each_size([&](const std::string& name, Index size) {
    encoder.metadata[base_prefix + name] = format_number(size);
  });
}

inline Weights base_in(const Weights& encoder) {
  Weights base = encoder.part(base_prefix);
  base.metadata["kind"] = "maia";
  return base;
}

namespace detail {

/// The weights [3, 3, 34, channels] that see in a move's planes what a Maia's `stem` would see when it is the
/// opponent's turn to answer that move, if all earlier positions were the one before it.
inline HostTensor stem_for_moves(const HostTensor& stem) {
  constexpr Index position = 13, maia_state = 8 * position, state = 2 * position;
  constexpr Index is_black = state + 4, ones = state + 7;
  const Index channels = stem.shape.channels();
  HostTensor moves{{3, 3, chess::style_planes, channels},
                   std::vector<float>(9 * chess::style_planes * channels)};
  for (Index tap = 0; tap < 9; ++tap) {
    const auto add = [&](Index from, Index to, float factor = 1) {
      add_to(std::span(moves.values).subspan((tap * chess::style_planes + to) * channels, channels),
             std::span(stem.values).subspan((tap * chess::maia_planes + from) * channels, channels), factor);
    };
    for (Index plane = 0; plane < maia_state; ++plane) {
      const Index piece = plane % position;
      add(plane, (plane < position ? position : 0) + (piece < 12 ? (piece + 6) % 12 : piece));
    }
    for (Index right = 0; right < 4; ++right) add(maia_state + right, state + (right + 2) % 4);
    add(maia_state + 4, is_black, -1);
    add(maia_state + 4, ones);
    for (Index plane = 5; plane < 8; ++plane) add(maia_state + plane, state + plane);
  }
  return moves;
}

}  // namespace detail

/// The first blocks of a Maia's tower, as an encoder's tensors. The Maia is to look at the position after the
/// move, where it sees what the move did and what it allows. That is the opponent's view, so every filter is
/// turned upside down.
inline Weights tower_of(const Weights& base, const StyleConfig& config) {
  const MaiaConfig sizes = MaiaConfig::of(base);
  require(sizes.channels == config.channels && sizes.se_channels == config.se_channels &&
              sizes.blocks >= config.blocks,
          "the encoder's tower cannot start from ", base.source, ", which has ", sizes.channels,
          " channels, ", sizes.se_channels, " in its squeeze-excitation and ",
          count_of(sizes.blocks, "block"));
  Weights tower{base.source, {}, {}};
  for (Index block = -1; block < config.blocks; ++block) {
    const std::string prefix = block < 0 ? "stem." : concat("blocks.", block, '.');
    for (const auto& [name, tensor] : base.tensors) {
      if (!name.starts_with(prefix)) continue;
      HostTensor& own = tower.tensors["moves." + name] =
          name == "stem.conv.weight" ? detail::stem_for_moves(tensor) : tensor;
      if (own.shape.rank() < 4) continue;
      const Index row = std::ssize(own.values) / 3;
      std::swap_ranges(own.values.begin(), own.values.begin() + row, own.values.end() - row);
    }
  }
  return tower;
}

}  // namespace maniera::style
