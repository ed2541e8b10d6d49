// Weights under which the right answers to some questions are likeliest: a conditional logit model.
#pragma once

#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "maniera/maia/predict.hpp"
#include "maniera/style/whitening.hpp"

namespace maniera::style {

/// An option's logit is a weighted sum of its terms.
struct Question {
  /// [options, terms].
  Rows terms;
  /// The right option, or -1 for none.
  Index right;
  /// The logit of "none".
  double none = -HUGE_VAL;
};

namespace detail {

struct LogitLoss {
  double value = 0;
  std::vector<double> gradient, hessian;

  LogitLoss(std::span<const float> weights, std::span<const Question> questions)
      : gradient(weights.size()), hessian(weights.size() * weights.size()) {
    // A wide prior, which keeps the weights finite when every question is answered rightly.
    constexpr double precision = 1e-3;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      value += precision * weights[i] * weights[i] / 2;
      gradient[i] = precision * weights[i];
      hessian[i * weights.size() + i] = precision;
    }
    for (const Question& question : questions) add(weights, question);
  }

  void add(std::span<const float> weights, const Question& question) {
    const Index options = question.terms.count(), count = std::ssize(weights);
    std::vector<double> logits(options + 1, question.none), mean(count);
    for (Index i = 0; i < options; ++i) logits[i] = dot(question.terms[i], weights);
    const double log_sum = log_sum_exp(logits);
    value += log_sum - logits[question.right < 0 ? options : question.right];
    for (Index i = 0; i < options; ++i) {
      const double probability = std::exp(logits[i] - log_sum);
      const std::span<const float> terms = question.terms[i];
      for (Index a = 0; a < count; ++a) {
        mean[a] += probability * terms[a];
        gradient[a] += (probability - (i == question.right)) * terms[a];
        for (Index b = 0; b < count; ++b) hessian[a * count + b] += probability * terms[a] * terms[b];
      }
    }
    for (Index i = 0; i < count * count; ++i) hessian[i] -= mean[i / count] * mean[i % count];
  }

  [[nodiscard]] std::vector<float> newton_step() const {
    Rows curvature(0, std::ssize(gradient));
    curvature.values.assign(hessian.begin(), hessian.end());
    const Rows root = inverse_of_lower(cholesky(curvature));
    return mapped(mapped(std::vector<float>(gradient.begin(), gradient.end()), transposed(root)), root);
  }
};

}  // namespace detail

/// The problem is convex: Newton's method, halving a step that does not help.
inline std::vector<float> fit_logit(std::span<const Question> questions, Index terms) {
  std::vector<float> weights(terms);
  detail::LogitLoss loss(weights, questions);
  double length = 1;
  for (int attempt = 0; attempt < 100 && length > 1e-4; ++attempt) {
    std::vector<float> next = weights;
    add_to(next, loss.newton_step(), static_cast<float>(-length));
    const detail::LogitLoss tried(next, questions);
    const double gain = loss.value - tried.value;
    if (std::abs(gain) < 1e-4) break;
    length = gain > 0 ? 1 : length / 2;
    if (gain > 0) std::tie(weights, loss) = std::pair(next, tried);
  }
  return weights;
}

/// Adds the question whose options have these terms twice: as it is, and without the right one.
inline void ask_present_and_absent(std::vector<Question>& questions, Rows terms, Index right, double none) {
  questions.push_back({terms, right, none});
  terms.values.erase(terms.values.begin() + right * terms.width,
                     terms.values.begin() + (right + 1) * terms.width);
  questions.push_back({std::move(terms), -1, none});
}

}  // namespace maniera::style
