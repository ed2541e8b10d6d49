// Softmax and RMS norm over the last axis, and the losses that are made of general operations.
#pragma once

#include "maniera/autograd/arithmetic.hpp"
#include "maniera/autograd/reduce.hpp"

namespace maniera {

namespace detail {

template <Backend B>
Var<B> softmax_of(const Var<B>& x, bool logarithm, bool causal, bool allows_empty_rows = false) {
  precondition(x.shape().channels() > 0, "softmax: x ", x.shape(), " has no classes");
  const Var<B> y = x.tape().result(x.shape(), x);
  const op::Softmax<ScalarOf<B>> forward{x.shape().rows(), x.shape().channels(), logarithm, causal, x.data(),
                                         y.data(),         allows_empty_rows};
  return record<op::SoftmaxBackward>(y, forward, x);
}

}  // namespace detail

/// A logit of minus infinity gets the probability 0.
template <Backend B>
Var<B> softmax(const Var<B>& x) {
  return detail::softmax_of(x, false, false);
}

template <Backend B>
Var<B> log_softmax(const Var<B>& x) {
  return detail::softmax_of(x, true, false);
}

/// x / sqrt(the mean of x^2 + epsilon), times weight[channels] if there is one.
template <Backend B>
Var<B> rms_norm(const Var<B>& x, const Var<B>& weight = {}, double epsilon = op::norm_epsilon) {
  const Index channels = x.shape().channels();
  precondition(channels > 0 && (!weight || weight.shape() == Shape{channels}) && epsilon >= 0, "rms_norm: x ",
               x.shape(), ", weight ", weight.shape(), " and epsilon ", epsilon, " do not fit");
  const Var<B> y = x.tape().result(x.shape(), x);
  const op::RmsNorm<ScalarOf<B>> forward{x.shape().rows(), channels, static_cast<ScalarOf<B>>(epsilon),
                                         x.data(), y.data()};
  detail::record<op::RmsNormBackward>(y, forward, x);
  return weight ? y * weight : y;
}

/// The mean of (a - b)^2. It does not broadcast: [n, 1] against [n] would compare every pair.
template <Backend B>
Var<B> mse(const Var<B>& a, const Var<B>& b) {
  precondition(a.shape() == b.shape(), "mse: ", a.shape(), " and ", b.shape(), " differ");
  const Var<B> difference = a - b;
  return mean(difference * difference);
}

/// The mean over rows of -sum(targets log softmax(logits)), for targets that are probabilities. A class with
/// the target 0 may be masked by a logit of minus infinity.
template <Backend B>
Var<B> cross_entropy(const Var<B>& logits, const Var<B>& targets) {
  precondition(logits.size() > 0 && logits.shape() == targets.shape(), "cross_entropy: logits ",
               logits.shape(), " and targets ", targets.shape(), " do not fit");
  const Var<B> terms = detail::binary(op::BinaryFunction::weigh, "weigh", targets, log_softmax(logits));
  return -mean(sum(terms, -1));
}

template <Backend B>
std::vector<Example<B>> normalise_examples() {
  using X = typename Example<B>::Inputs;
  return {{"softmax", {{2, 3, 37}}, [](X x) { return softmax(5 * x[0]); }},
          {"log-softmax", {{4, 37}}, [](X x) { return log_softmax(30 * x[0]); }},
          {"RMS norm", {{5, 37}, {37}}, [](X x) { return rms_norm(x[0], x[1], 0.1); }},
          {"MSE", {{7, 3}, {7, 3}}, [](X x) { return mse(x[0], x[1]); }},
          {"cross-entropy with soft targets", {{3, 19}, {3, 19}}, [](X x) {
             return cross_entropy(x[0], softmax(x[1]));
           }}};
}

}  // namespace maniera
