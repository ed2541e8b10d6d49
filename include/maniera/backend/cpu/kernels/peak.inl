// The top of the roofline: multiply-adds on registers alone.

/// Each of 12 chains depends only on itself, which hides the latency and fits 16 registers.
inline void run(Context& context, const op::MultiplyAdds<float>& f) {
  constexpr Index chains = 12;
  const Index steps = f.count / (chains * lanes * context.pool.size());
  float* results = context.floats(context.pool.size());
  context.pool.split(context.pool.size(), [&](Share share) {
    const Vec factor = splat(f.factor);
    Vec values[chains];
    MANIERA_UNROLL
    for (Index i = 0; i < chains; ++i) values[i] = splat(static_cast<float>(i));
    for (Index step = 0; step < steps; ++step) {
      MANIERA_UNROLL
      for (Vec& value : values) value = value * factor + factor;
    }
    Vec sum{};
    MANIERA_UNROLL
    for (const Vec& value : values) sum += value;
    results[share.thread] = reduce(sum, std::plus());
  });
  *f.result = results[0];
}
