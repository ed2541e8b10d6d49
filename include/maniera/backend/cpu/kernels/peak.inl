// The top of the roofline: multiply-adds on registers alone, in the fastest format that the precision uses.

/// Each of 12 chains depends only on itself, which hides the latency and fits 16 registers.
template <Format F, bool HasInstruction>
float multiply_and_add(Index count, float number) {
  constexpr Index chains = 12;
  const Vec factor = splat(number);
  Vec values[chains];
  MANIERA_UNROLL
  for (Index i = 0; i < chains; ++i) values[i] = splat(static_cast<float>(i));
  for (Index step = count / (chains * lanes * values_in_word(F)); step > 0; --step) {
    MANIERA_UNROLL
    for (Vec& value : values)
      value = F == Format::fp32 ? value * factor + factor : add_dot<F, HasInstruction>(value, factor, factor);
  }
  Vec sum{};
  MANIERA_UNROLL
  for (const Vec& value : values) sum += F == Format::fp32 ? value : from_integers(value);
  return reduce(sum, std::plus());
}

inline auto fastest_multiply_adds(Format format) {
  if constexpr (may_have_dot_product(Format::int8)) {
    if (format == Format::int8 && has_dot_product(isa, format)) return multiply_and_add<Format::int8, true>;
  }
  if constexpr (isa != Isa::portable) {
    if (format != Format::fp32)
      return has_dot_product(isa, Format::int16) ? multiply_and_add<Format::int16, true>
                                                 : multiply_and_add<Format::int16, false>;
  }
  return multiply_and_add<Format::fp32, true>;
}

inline void run(Context& context, const op::MultiplyAdds<float>& f) {
  float* results = context.floats(context.pool.size());
  context.pool.split(context.pool.size(), [&](Share share) {
    results[share.thread] =
        fastest_multiply_adds(context.formats.inference)(f.count / context.pool.size(), f.factor);
  });
  *f.result = results[0];
}
