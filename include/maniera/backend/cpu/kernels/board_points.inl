// From a board's planes to Winograd's points and back. Neighbouring tiles share the transforms of the ranks.
// Bound by L2.

template <class Transform>
MANIERA_FLATTEN void transform_line(const Vec* from, Index stride, Vec* to) {
  Vec line[Transform::in];
  MANIERA_UNROLL
  for (Index i = 0; i < Transform::in; ++i) line[i] = from[i * stride];
  Transform::apply(line, to);
}

/// A null plane stands for zeros.
template <class Transform>
MANIERA_FLATTEN void transform_ranks(const Tiling t, const Vec* plane, Vec* halfway) {
  constexpr Index side = Transform::out, tile = side - 2, margin = (Transform::in - tile) / 2;
  const Index ranks = plane != nullptr ? t.height : 0;
  Vec* to = halfway + t.halfway_pitch();
  for (Index rank = 0; rank < ranks; ++rank) {
    for (Index file = 0; file < t.width; file += tile, to += side)
      transform_line<Transform>(plane + rank * t.pitch() + file + 1 - margin, 1, to);
  }
  if (plane == nullptr) std::fill_n(to, t.height * t.halfway_pitch(), Vec{});
}

/// Gives the rows of `points` the tiles of one plane, or as 16 bits those of two. For int16, the tiles of row
/// i are divided by steps[i * steps_stride], and by their point's gain.
template <class Transform, Format F>
MANIERA_FLATTEN void transform_planes(const Tiling t, const Vec* low, const Vec* high, const Vec* steps,
                                      Index steps_stride, Vec* halfway, Points points) {
  constexpr Index side = Transform::out, tile = side - 2, margin = (Transform::in - tile) / 2;
  static constexpr std::array<float, side> shares = [] {
    std::array<float, side> gains = gains_of<Transform>();
    for (float& gain : gains) gain = 1 / gain;
    return gains;
  }();
  const Index pitch = t.halfway_pitch(), second = t.halfway_size();
  transform_ranks<Transform>(t, low, halfway);
  if constexpr (F != Format::fp32) transform_ranks<Transform>(t, high, halfway + second);
  for (Index down = 0; down < t.down; ++down) {
    const Vec inverse = F == Format::int16 ? 1.F / steps[down * steps_stride] : Vec{};
    for (Index column = 0; column < side; ++column) {
      const Vec scale = inverse * shares[column];
      const Vec* from = halfway + (down * tile + 1 - margin) * pitch + column;
      float* to = points.at(column, down * t.across);
      for (Index across = 0; across < t.across; ++across, from += side, to += points.row_stride) {
        Vec first[side];
        [[maybe_unused]] Vec other[side];
        transform_line<Transform>(from, pitch, first);
        if constexpr (F != Format::fp32) transform_line<Transform>(from + second, pitch, other);
        MANIERA_UNROLL
        for (Index i = 0; i < side; ++i) {
          if constexpr (F != Format::fp32) first[i] = pack_pair<F>(first[i], other[i], scale * shares[i]);
          store(to + i * side * points.point_stride, first[i]);
        }
      }
    }
  }
}

template <template <Index> class Transform>
auto plane_transform(const Tiling& t, Format format) {
  const auto of = [format]<class Sized>() {
    return format == Format::fp32   ? transform_planes<Sized, Format::fp32>
           : format == Format::bf16 ? transform_planes<Sized, Format::bf16>
                                    : transform_planes<Sized, Format::int16>;
  };
  return t.tile == 4 ? of.template operator()<Transform<4>>() : of.template operator()<Transform<3>>();
}

template <template <Index> class Transform>
float gain_of_point(const Tiling& t, Index point) {
  static constexpr auto four = gains_of<Transform<4>>();
  static constexpr auto three = gains_of<Transform<3>>();
  return t.tile == 4 ? four[point / 6] * four[point % 6] : three[point / 5] * three[point % 5];
}

/// From the rows of `points` to one board's squares. What a tile has beyond the last file is overwritten by
/// the next rank.
template <Index Tile>
MANIERA_FLATTEN void restore_plane(const Tiling t, Points points, Vec* halfway, Vec* squares) {
  constexpr Index side = Tile + 2;
  const Index pitch = t.halfway_pitch();
  const float* tile = points.data;
  for (Index top = 0; top < t.height; top += Tile) {
    for (Index first = 0; first < pitch; first += side, tile += points.row_stride) {
      for (Index column = 0; column < side; ++column) {
        Vec ranks[Tile];
        transform_line<OutputTransformOf<Tile>>(
            reinterpret_cast<const Vec*>(tile + column * points.point_stride),
            side * points.point_stride / lanes, ranks);
        MANIERA_UNROLL
        for (Index i = 0; i < Tile; ++i) halfway[i * pitch + first + column] = ranks[i];
      }
    }
    const Vec* from = halfway;
    for (Index rank = top; rank < std::min(top + Tile, t.height); ++rank) {
      for (Index file = 0; file < t.width; file += Tile, from += side)
        transform_line<OutputTransformOf<Tile>>(from, 1, squares + rank * t.width + file);
    }
  }
}
