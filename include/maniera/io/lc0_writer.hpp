// Writes a Maia in lc0's format: the inverse of lc0.hpp, but for the rounding to 16 bits.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "maniera/io/lc0.hpp"

namespace maniera::io {

namespace detail {

/// Rounds the 3x3 taps of a kernel whose input is the same on every square. A square then sees only a sum of
/// taps: all nine, or six at an edge, or four in a corner. Those nine sums and the taps determine each other
/// over the integers, so rounding the sums leaves every square within half a step, not four and a half.
inline void round_sums_of_taps(std::span<double, 9> taps) {
  const auto along_rows_and_columns = [&](auto change) {
    for (std::size_t row = 0; row < 9; row += 3) change(taps[row], taps[row + 1], taps[row + 2]);
    for (std::size_t column = 0; column < 3; ++column)
      change(taps[column], taps[column + 3], taps[column + 6]);
  };
  along_rows_and_columns([](double& first, double& middle, double& last) {
    first += middle;
    const double all = first + last;
    last += middle;
    middle = all;
  });
  for (double& sum : taps) sum = std::round(sum);
  along_rows_and_columns([](double& first, double& middle, double& last) {
    const double all = middle;
    middle = first + last - all;
    first -= middle;
    last -= middle;
  });
}

/// A tensor on LINEAR16's scale, where 0 is its least value and 65535 its greatest, before rounding.
struct Linear16 {
  static constexpr double top = 65535;

  float least, most;
  std::vector<double> codes;

  explicit Linear16(const std::vector<float>& values)
      : least(std::ranges::min(values)), most(std::ranges::max(values)), codes(values.begin(), values.end()) {
    for (double& code : codes) code = most > least ? (code - least) / (double{most} - least) * top : 0;
  }

  [[nodiscard]] MessageWriter layer() const {
    std::string bytes;
    for (const double exact : codes) {
      const long code = std::lround(exact);
      bytes += {static_cast<char>(code & 255), static_cast<char>(code >> 8)};
    }
    return MessageWriter().real(lc0::least, least).real(lc0::most, most).bytes(lc0::codes, bytes);
  }
};

class Lc0Writer {
 public:
  explicit Lc0Writer(const Weights& weights) : weights_(weights) { weights.expect_kind("maia"); }

  [[nodiscard]] MessageWriter net() const {
    MessageWriter net;
    // First, because that is how lc0 finds networks in a folder.
    net.fixed32(lc0::magic, lc0::magic_number);
    if (weights_.metadata.contains("license")) net.bytes(lc0::license, weights_.text("license"));
    net.message(lc0::min_version, MessageWriter().integer(1, 0).integer(2, 21).integer(3, 0));
    MessageWriter kind;
    kind.integer(lc0::input_format, 1).integer(lc0::output_format, 2).integer(lc0::body_format, 4);
    kind.integer(lc0::policy_format, 2).integer(lc0::value_format, 2);
    net.message(lc0::format, MessageWriter().integer(lc0::encoding, 1).message(lc0::network_format, kind));
    if (weights_.metadata.contains("trained_on") || weights_.metadata.contains("trained_games"))
      net.message(lc0::training, MessageWriter().bytes(lc0::remarks, remarks()));
    return net.message(lc0::weights, body());
  }

 private:
  /// lc0 passes over them. Those that describe a safetensors file, or a part beside the network, are left
  /// out.
  [[nodiscard]] std::string remarks() const {
    std::string text(lc0::our_remarks);
    for (const auto& [key, value] : weights_.metadata) {
      if (key != "checksum" && !key.starts_with("format") && key.find('.') == std::string::npos)
        text += printable(concat(key, '=', value)) + '\n';
    }
    return text;
  }

  [[nodiscard]] Index size(const std::string& setting) const {
    return weights_.number<Index>(setting, 1, 4096);
  }

  [[nodiscard]] const std::vector<float>& values(const std::string& name, const Shape& shape) const {
    const std::vector<float>& stored = weights_.tensor(name, shape).values;
    // The bound keeps a tensor's range finite too.
    require(std::ranges::all_of(stored, [](float value) { return std::abs(value) < 1e38F; }), weights_.source,
            ": '", name, "' has a value that lc0's format cannot hold");
    return stored;
  }

  /// From our [places, in, out] to lc0's [out, in, places].
  [[nodiscard]] std::vector<float> kernel(const std::string& name, const Shape& shape, Index places) const {
    const std::vector<float>& ours = values(name + ".weight", shape);
    const Index outs = shape.channels();
    const Index ins = shape.rows() / places;
    std::vector<float> stored(ours.size());
    for (Index i = 0; i < std::ssize(stored); ++i)
      stored[i] = ours[(i % places * ins + i / places % ins) * outs + i / places / ins];
    return stored;
  }

  void add_affine(MessageWriter& parent, std::uint64_t field, const std::string& name, const Shape& shape,
                  Index places = 1) const {
    parent.message(field, Linear16(kernel(name, shape, places)).layer());
    parent.message(field + 1, Linear16(values(name + ".bias", {shape.channels()})).layer());
  }

  [[nodiscard]] MessageWriter with_norm(const Linear16& conv, const std::string& name, Index out) const {
    const auto vector = [&](const char* part) {
      return Linear16(values(name + ".norm." + part, {out})).layer();
    };
    MessageWriter block;
    block.message(lc0::kernel, conv.layer());
    block.message(lc0::means, vector("mean")).message(lc0::variances, vector("variance"));
    return block.message(lc0::gammas, vector("gamma")).message(lc0::betas, vector("beta"));
  }

  [[nodiscard]] MessageWriter conv_block(const std::string& name, Index side, Index in, Index out) const {
    return with_norm(Linear16(kernel(name + ".conv", {side, side, in, out}, side * side)), name, out);
  }

  /// lc0 multiplies the fifty-move weights by the raw clock, and so their rounding errors too.
  [[nodiscard]] MessageWriter stem(Index channels) const {
    const auto rule50_taps = [](auto& all, Index out) {
      return std::span(all)
          .subspan((out * chess::maia_planes + chess::maia_rule50_plane) * 9)
          .template first<9>();
    };
    std::vector<float> stored = kernel("stem.conv", {3, 3, chess::maia_planes, channels}, 9);
    for (Index out = 0; out < channels; ++out) {
      for (float& tap : rule50_taps(stored, out)) tap /= chess::maia_rule50_scale;
    }
    Linear16 conv(stored);
    // Rounding the sums moves a tap by less than this, so it must have that much room.
    const auto has_room = [](double code) { return code >= 5 && code <= Linear16::top - 5; };
    for (Index out = 0; out < channels; ++out) {
      if (const auto taps = rule50_taps(conv.codes, out); std::ranges::all_of(taps, has_room))
        round_sums_of_taps(taps);
    }
    return with_norm(conv, "stem", channels);
  }

  [[nodiscard]] MessageWriter residual(const std::string& name, Index channels) const {
    MessageWriter se;
    add_affine(se, lc0::se1_weight, name + ".se.squeeze", {channels, size("se_channels")});
    add_affine(se, lc0::se2_weight, name + ".se.excite", {size("se_channels"), 2 * channels});
    MessageWriter block;
    block.message(lc0::conv1, conv_block(name + ".first", 3, channels, channels));
    block.message(lc0::conv2, conv_block(name + ".second", 3, channels, channels));
    return block.message(lc0::se, se);
  }

  [[nodiscard]] MessageWriter body() const {
    const Index channels = size("channels");
    MessageWriter body;
    body.message(lc0::input, stem(channels));
    for (Index block = 0; block < size("blocks"); ++block)
      body.message(lc0::residual, residual(concat("blocks.", block), channels));
    MessageWriter logits;
    add_affine(logits, lc0::kernel, "policy.logits", {3, 3, channels, chess::policy_planes}, 9);
    body.message(lc0::policy, logits);
    body.message(lc0::value, conv_block("value.block", 1, channels, size("value_channels")));
    add_affine(body, lc0::value1_weight, "value.hidden", {64 * size("value_channels"), size("value_hidden")},
               64);
    add_affine(body, lc0::value2_weight, "value.logits", {size("value_hidden"), 3});
    return body.message(lc0::policy1, conv_block("policy.block", 3, channels, channels));
  }

  const Weights& weights_;
};

}  // namespace detail

/// The file before compression. A model that records its training keeps its metadata, and any its `license`.
inline std::string serialise_lc0(const Weights& weights) {
  return detail::Lc0Writer(weights).net().encoded();
}

}  // namespace maniera::io
