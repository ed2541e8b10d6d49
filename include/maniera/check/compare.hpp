// Sets a back end's answers to the checks beside those of `ref`.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "maniera/backend/cpu/precision.hpp"
#include "maniera/backend/cuda.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/check/checks.hpp"

namespace maniera::check {

// The checks are slow to compile. With this macro, one file of the program instantiates them for all.
#if defined(MANIERA_EXTERN_CHECKS)
extern template std::vector<Check<Ref<double>>> all_checks<Ref<double>>();
#endif

/// The largest difference, relative to 1 + the largest expected value. Infinite for a NaN or another length.
template <class Actual, class Expected>
double mismatch(const Actual& actual, const Expected& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(static_cast<double>(actual[i]) - expected[i]);
    if (std::isnan(error)) return HUGE_VAL;
    difference = std::max(difference, error);
    scale = std::max<double>(scale, std::abs(expected[i]));
  }
  return difference / (1 + scale);
}

/// The same with root mean squares in place of the largest values.
inline double mean_mismatch(const std::vector<double>& actual, const std::vector<double>& expected) {
  if (mismatch(actual, expected) == HUGE_VAL) return HUGE_VAL;
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    scale += std::pow(expected[i], 2);
  }
  return std::sqrt(difference) / (std::sqrt(static_cast<double>(actual.size())) + std::sqrt(scale));
}

struct Finding {
  std::string name;
  double error, tolerance;
  Results results;
  /// Rounding has switched a ReLU: the output is right, and with other weights the gradients are too.
  bool excused = false;

  [[nodiscard]] bool passed() const { return error <= tolerance || excused; }
};

/// A line for the device, and one for each failure.
inline std::string describe(const std::string& device, const std::vector<Finding>& findings) {
  std::string text = concat(device, ": ", std::ranges::count_if(findings, &Finding::passed), " of ",
                            findings.size(), " checks pass\n");
  for (const Finding& finding : findings) {
    if (!finding.passed())
      text += concat("  ", finding.name, ": off by ", finding.error, ", allowed ", finding.tolerance, '\n');
  }
  return text;
}

enum class Depth : bool { quick, full };

/// Keeps the reference's answers, which take longest, for any number of comparisons.
class Comparison {
 public:
  explicit Comparison(Depth depth = Depth::full) {
    Ref<double> exact;
    for (const Check<Ref<double>>& c : all_checks<Ref<double>>())
      expected_.push_back(depth == Depth::full || c.quick ? c.run(exact) : Results{});
  }

  /// `precision` is what the device rounds the operands of matrix products to.
  template <Backend B>
  std::vector<Finding> operator()(B& device, cuda::Precision precision = cuda::Precision::fp32) const {
    return compare(device, std::array{0.0, 0x1p-11, 0x1p-8}[static_cast<std::size_t>(precision)]);
  }
  /// Winograd's transforms magnify bf16's rounding, and int16's to about that of bf16 elsewhere.
  template <Backend B>
  std::vector<Finding> operator()(B& device, cpu::Precision precision) const {
    return compare(device, precision == cpu::Precision::fp32    ? 0
                           : precision == cpu::Precision::int16 ? 0x1p-8
                                                                : 0x1p-7);
  }

 private:
  template <Backend B>
  std::vector<Finding> compare(B& device, double rounding) const {
    const bool exact = rounding == 0;
    std::vector<Finding> findings;
    for (std::size_t number = 0; const Check<B>& c : all_checks<B>()) {
      const Results& expected = expected_[number++];
      if (expected.empty()) continue;
      // A share of the ReLUs near `rounding` switches, each by a whole gradient: hence the root.
      const double rounded = c.kinked ? 3 * std::sqrt(rounding) : 4 * rounding;
      Finding finding{c.name, 0, exact ? 5e-5 : rounded, c.run(device)};
      finding.error = largest_error(finding.results, expected, exact);
      if (exact && c.kinked && !finding.passed() &&
          mismatch(finding.results[0], expected[0]) <= finding.tolerance) {
        Ref<double> reference;
        const Results another = all_checks<Ref<double>>()[number - 1].run_another(reference);
        finding.excused = largest_error(c.run_another(device), another, true) <= finding.tolerance;
      }
      findings.push_back(std::move(finding));
    }
    return findings;
  }

  static double largest_error(const Results& actual, const Results& expected, bool exact) {
    double error = 0;
    for (std::size_t i = 0; i < expected.size(); ++i)
      error =
          std::max(error, exact ? mismatch(actual[i], expected[i]) : mean_mismatch(actual[i], expected[i]));
    return error;
  }

  std::vector<Results> expected_;
};

}  // namespace maniera::check
