// The transforms of Winograd's F(4, 3) and F(3, 3) along one axis (Lavin and Gray, arXiv 1509.09308). A tile
// of 4 outputs is interpolated at the points 0, 1, -1, 2, -2 and infinity; one of 3 leaves out -2.

/// B': the inputs around a tile to its points.
template <Index Tile>
struct InputTransformOf {
  static constexpr Index in = Tile + 2, out = Tile + 2;
  template <class V>
  static constexpr void apply(const V* x, V* y) {
    if constexpr (Tile == 4) {
      const V even1 = x[4] - 4.F * x[2], odd1 = x[3] - 4.F * x[1];
      const V even2 = x[4] - x[2], odd2 = x[3] - x[1];
      y[0] = 4.F * (x[0] - x[2]) + even2;
      y[1] = even1 + odd1;
      y[2] = even1 - odd1;
      y[3] = even2 + 2.F * odd2;
      y[4] = even2 - 2.F * odd2;
      y[5] = (x[5] - x[3]) - 4.F * odd2;
    } else {
      const V odd = x[3] - x[1], near = x[1] - x[2];
      y[0] = 2.F * (x[0] - x[2]) + odd;
      y[1] = odd - (x[1] + x[2]);
      y[2] = 3.F * near + odd;
      y[3] = odd;
      y[4] = (x[4] - x[2]) - 2.F * odd;
    }
  }
};

/// G: three taps to the points.
template <Index Tile>
struct WeightTransformOf {
  static constexpr Index in = 3, out = Tile + 2;
  template <class V>
  static constexpr void apply(const V* x, V* y) {
    const V even = x[0] + x[2];
    y[0] = x[0] * (Tile == 4 ? 0.25F : 0.5F);
    y[1] = (even + x[1]) * (Tile == 4 ? -1.F / 6 : -0.5F);
    y[2] = (even - x[1]) * (-1.F / 6);
    y[3] = (x[0] + 4.F * x[2] + 2.F * x[1]) * (Tile == 4 ? 1.F / 24 : 1.F / 6);
    if constexpr (Tile == 4) y[4] = (x[0] + 4.F * x[2] - 2.F * x[1]) * (1.F / 24);
    y[Tile + 1] = x[2];
  }
};

/// A': the points to a tile's outputs.
template <Index Tile>
struct OutputTransformOf {
  static constexpr Index in = Tile + 2, out = Tile;
  static void apply(const Vec* x, Vec* y) {
    const Vec even1 = x[1] + x[2], odd1 = x[1] - x[2];
    const Vec even2 = Tile == 4 ? x[3] + x[4] : x[3], odd2 = Tile == 4 ? x[3] - x[4] : x[3];
    y[0] = x[0] + even1 + even2;
    y[1] = odd1 + 2.F * odd2;
    y[2] = even1 + 4.F * even2;
    if constexpr (Tile == 4) y[3] = odd1 + 8.F * odd2;
    y[Tile - 1] += x[Tile + 1];
  }
};

/// A, the transpose of OutputTransformOf: gradients of the outputs to those of the points.
template <Index Tile>
struct OutputGradientTransformOf {
  static constexpr Index in = Tile, out = Tile + 2;
  template <class V>
  static constexpr void apply(const V* x, V* y) {
    const V even1 = x[0] + x[2], even2 = x[0] + 4.F * x[2];
    const V odd1 = Tile == 4 ? x[1] + x[Tile - 1] : x[1], odd2 = Tile == 4 ? x[1] + 4.F * x[Tile - 1] : x[1];
    y[0] = x[0];
    y[1] = even1 + odd1;
    y[2] = even1 - odd1;
    y[3] = even2 + 2.F * odd2;
    if constexpr (Tile == 4) y[4] = even2 - 2.F * odd2;
    y[Tile + 1] = x[Tile - 1];
  }
};

/// G', the transpose of WeightTransformOf: gradients of the points to those of three taps.
template <Index Tile>
struct WeightGradientTransformOf {
  static constexpr Index in = Tile + 2, out = 3;
  static void apply(const Vec* x, Vec* y) {
    const Vec plus = x[1] * (Tile == 4 ? -1.F / 6 : -0.5F), minus = x[2] * (-1.F / 6);
    const Vec even = Tile == 4 ? (x[3] + x[4]) * (1.F / 24) : x[3] * (1.F / 6);
    const Vec odd = Tile == 4 ? (x[3] - x[4]) * (1.F / 12) : x[3] * (1.F / 3);
    y[0] = x[0] * (Tile == 4 ? 0.25F : 0.5F) + (plus + minus) + even;
    y[1] = (plus - minus) + odd;
    y[2] = (plus + minus) + 4.F * even + x[Tile + 1];
  }
};

/// No point is larger than its gain times the length of the inputs.
template <class Transform>
constexpr std::array<float, Transform::out> gains_of() {
  std::array<float, Transform::out> squares{}, gains{};
  for (Index i = 0; i < Transform::in; ++i) {
    std::array<float, Transform::in> unit{};
    unit[i] = 1;
    Transform::apply(unit.data(), gains.data());
    for (Index point = 0; point < Transform::out; ++point) squares[point] += gains[point] * gains[point];
  }
  for (Index point = 0; point < Transform::out; ++point) {
    gains[point] = squares[point];
    for (int step = 0; step < 20; ++step) gains[point] = (gains[point] + squares[point] / gains[point]) / 2;
  }
  return gains;
}

/// Transforms a square along both axes. read(i) and write(i, value) number its cells row by row.
template <class Transform, class Read, class Write>
MANIERA_FLATTEN void transform_square(Read read, Write write) {
  constexpr Index in = Transform::in, out = Transform::out;
  Vec halfway[in][out];
  Vec line[in];
  Vec result[out];
  MANIERA_UNROLL
  for (Index row = 0; row < in; ++row) {
    MANIERA_UNROLL
    for (Index column = 0; column < in; ++column) line[column] = read(row * in + column);
    Transform::apply(line, halfway[row]);
  }
  MANIERA_UNROLL
  for (Index column = 0; column < out; ++column) {
    MANIERA_UNROLL
    for (Index row = 0; row < in; ++row) line[row] = halfway[row][column];
    Transform::apply(line, result);
    MANIERA_UNROLL
    for (Index row = 0; row < out; ++row) write(row * out + column, result[row]);
  }
}
