// Functions of vectors, good to a few units in the last place of values near 1.

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
Vec polynomial(Vec x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(c0);
  } else {
    return polynomial(x, rest...) * x + c0;
  }
}

/// x = n ln 2 + r with |r| <= ln 2 / 2, so e^x = 2^n e^r. Gives exactly 0 below -87.
inline Vec exp(Vec x) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves it, with the exponent's bias, in the low bits.
  constexpr float rounder = 0x1.8p23F + 127;
  // ln 2 in two parts; the first has so few bits that its product with n is exact.
  constexpr float ln2_high = 0.693359375F;
  constexpr float ln2_low = -2.12194440e-4F;
  const Vec clamped = min(max(x, splat(-87)), splat(87));
  const Vec shifted = clamped * std::numbers::log2e_v<float> + rounder;
  const Vec n = shifted - rounder;
  const Vec r = clamped - n * ln2_high - n * ln2_low;
  const Vec taylor = polynomial(r, 1, 1, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040);
  return if_greater(splat(-87), x, Vec{}, taylor * bits_to_exponent(shifted));
}

inline Vec sigmoid(Vec x) { return 1.F / (1.F + exp(-x)); }

/// Three Newton steps take the error from 4% to below rounding. The standard sqrt would not vectorise, as it
/// may set errno.
inline Vec inverse_root(Vec x) {
  Vec y = rough_inverse_root(x);
  MANIERA_UNROLL
  for (int step = 0; step < 3; ++step) y = y * (1.5F - 0.5F * x * y * y);
  return y;
}

struct ValueAndSlope {
  Vec value;
  Vec slope;
};

template <op::Function Function>
ValueAndSlope evaluate(Vec x) {
  if constexpr (Function == op::Function::relu) {
    return {relu(x), where_positive(x, splat(1))};
  } else if constexpr (Function == op::Function::sigmoid) {
    const Vec y = sigmoid(x);
    return {y, y * (1.F - y)};
  } else if constexpr (Function == op::Function::tanh) {
    const Vec y = 2.F * sigmoid(x + x) - 1.F;
    return {y, 1.F - y * y};
  } else {
    // The normal distribution's tail by Abramowitz and Stegun 26.2.17, within 7.5e-8.
    const Vec density = 0.39894228F * exp(-0.5F * x * x);
    const Vec t = 1.F / (1.F + 0.2316419F * max(x, -x));
    const Vec tail =
        density * t * polynomial(t, 0.31938153F, -0.356563782F, 1.781477937F, -1.821255978F, 1.330274429F);
    const Vec cumulative = if_greater(x, Vec{}, 1.F - tail, tail);
    return {x * cumulative, cumulative + x * density};
  }
}

/// Softmax in place. Returns the logarithm of its denominator.
inline float softmax(float* row, Index size) {
  Vec largest_by_lane = splat(row[0]);
  for_lanes(0, size, [&](auto at) { largest_by_lane = max(largest_by_lane, at.padded(at(row), row[0])); });
  const float largest = reduce(largest_by_lane, [](float a, float b) { return a < b ? b : a; });
  const float sum = sum_lanes(size, [=](auto at) {
    const Vec power = exp(at(row) - largest);
    at.set(row, power);
    return power;
  });
  for_lanes(0, size, [=](auto at) { at.set(row, at(row) * (1 / sum)); });
  return largest + std::log(sum);
}

/// The same for each of x[rows, size], whose rows are whole vectors. Each pass goes over several rows, so
/// that one's reduction does not hold up the next.
MANIERA_FLATTEN inline void softmax_rows(float* x, Index rows, Index size) {
  constexpr Index at_once = 8;
  for (Index first = 0; first < rows; first += at_once, x += at_once * size) {
    const Index count = std::min(at_once, rows - first);
    float of_row[at_once];
    for (Index row = 0; row < count; ++row) {
      Vec largest = load(x + row * size);
      for (Index i = lanes; i < size; i += lanes) largest = max(largest, load(x + row * size + i));
      of_row[row] = reduce(largest, [](float a, float b) { return a < b ? b : a; });
    }
    for (Index row = 0; row < count; ++row) {
      Vec sum{};
      for (float* at = x + row * size; at < x + (row + 1) * size; at += lanes) {
        const Vec power = exp(load(at) - of_row[row]);
        store(at, power);
        sum += power;
      }
      of_row[row] = 1 / reduce(sum, std::plus());
    }
    for (Index row = 0; row < count; ++row) {
      for (float* at = x + row * size; at < x + (row + 1) * size; at += lanes)
        store(at, load(at) * of_row[row]);
    }
  }
}
