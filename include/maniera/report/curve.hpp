// A training curve, as a personal model's file holds it.
#pragma once

#include <cmath>
#include <map>
#include <string_view>

#include "maniera/core/weights.hpp"

namespace maniera::reporting {

/// Each by step.
struct TrainingCurve {
  std::map<Index, double> loss, validation_nll;

  [[nodiscard]] bool empty() const { return loss.empty() && validation_nll.empty(); }
};

/// From the setting `curve`: step:loss:validation_nll triples, in which a value may be empty.
inline TrainingCurve stored_curve(const Weights& model) {
  TrainingCurve curve;
  if (!model.metadata.contains("curve")) return curve;
  for (const std::string_view triple : split(model.text("curve"))) {
    const auto check = [&](bool condition) {
      require(condition, model.source, " has ", in_quotes(triple),
              " in its curve, which is not step:loss:validation_nll");
    };
    const std::size_t first = triple.find(':');
    const std::size_t last = triple.rfind(':');
    const Index step = parse_number<Index>(triple.substr(0, first)).value_or(-1);
    check(step >= 0 && first != last);
    const auto store = [&](std::map<Index, double>& values, std::string_view text) {
      const std::optional<double> value = parse_number<double>(text);
      check(value || text.empty());
      if (value && std::isfinite(static_cast<float>(*value))) values[step] = *value;
    };
    store(curve.loss, triple.substr(first + 1, last - first - 1));
    store(curve.validation_nll, triple.substr(last + 1));
  }
  return curve;
}

}  // namespace maniera::reporting
