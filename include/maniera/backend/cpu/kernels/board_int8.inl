// The direct 3x3 convolution in int8, for inference. Winograd's points would need more bits. Bound by
// arithmetic.
//
// A board's inputs are spread over 256 levels from their least to their greatest, so nothing is calibrated or
// clipped. Each square's words lie beside those above and below it; three such neighbours are one row of a
// matrix product.

inline Index int8_room_floats(const Tiling& t, Index channels) {
  return (t.height + 2) * (t.width + 2) * 3 * words_for(Format::int8, channels) + t.squares() * channels;
}

inline void convolve_int8(const Tiling& t, Index board, const Source& source, const BoardWeights& weights,
                          const Sink& sink, const BoardRoom& room) {
  const Index vectors = source.channels / lanes, words = weights.depth / 9, out = weights.out;
  const Index plane_size = t.plane_size(), pitch = (t.width + 2) * 3 * words;
  Vec least{}, greatest{}, total{};
  for (Index v = 0; v < vectors; ++v) {
    Vec* plane = room.planes + v * plane_size;
    source.read(t, board, v * lanes, plane);
    total += sum_squares(plane_size, [&](Index i) {
      least = min(plane[i], least);
      greatest = max(plane[i], greatest);
      return plane[i];
    });
  }
  std::fill(room.planes + vectors * plane_size, room.planes + round_up(vectors, 4) * plane_size, Vec{});
  const float low = reduce(least, [](float a, float b) { return std::min(a, b); });
  const float high = reduce(greatest, [](float a, float b) { return std::max(a, b); });
  // A spare level lets zero be exact, and the total carries any NaN on.
  const float step = (high - low + 1e-30F) / (low < 0 ? 254.F : 255.F) + 0 * reduce(total, std::plus());
  const float zero = std::ceil(-low / step) + lowest_byte;

  const Vec scale = splat(1 / step), offset = splat(integer_rounder + zero);
  const Vec zeros[4]{offset, offset, offset, offset};
  float* inputs = room.points + pitch;
  for (Index file = 0; file < t.width + 2; ++file) {
    for (Index word = 0; word < words; word += lanes) {
      const Vec* from = room.planes + word / lanes * 4 * plane_size + file;
      float* to = inputs + file * 3 * words + word;
      store(to, pack_bytes(zeros));
      for (Index rank = 0; rank < t.height; ++rank, from += t.pitch(), to += pitch) {
        Vec rounded[4];
        MANIERA_UNROLL
        for (Index i = 0; i < 4; ++i) rounded[i] = from[i * plane_size] * scale + offset;
        const Vec packed = pack_bytes(rounded);
        store(to - pitch + 2 * words, packed);
        store(to + words, packed);
        store(to + pitch, packed);
      }
      store(to - pitch + 2 * words, pack_bytes(zeros));
    }
  }

  float* outputs = inputs + (t.height + 1) * pitch;
  float* starts = room.steps + t.width;
  std::fill_n(room.steps, t.width, step);
  for_lanes(0, out, [&](auto at) { at.set(starts, at(weights.steps + out) * (-zero * step)); });
  Product product{.rows = t.width, .c_stride = out, .row_steps = room.steps};
  for (Index rank = 0; rank < t.height; ++rank) {
    product.a = {inputs + rank * pitch, 3 * words};
    weights.multiply(product, 0, outputs + rank * t.width * out, starts);
  }
  for (Index channel = 0; channel < out; channel += lanes) {
    for (Index i = 0; i < t.squares(); ++i) room.squares[i] = load(outputs + i * out + channel);
    sink.write(t.squares(), board, channel, room.squares);
  }
}
