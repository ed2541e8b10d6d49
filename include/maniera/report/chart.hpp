// Lines and bars over two axes, as SVG. Colours come from the page's classes.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "maniera/report/markup.hpp"

namespace maniera::reporting {

struct Axis {
  struct Tick {
    double at;
    std::string label;
  };

  double low, high;
  std::vector<Tick> ticks{};

  [[nodiscard]] double share(double value) const { return (value - low) / (high - low); }
};

/// Covers [low, high] in about five round steps of at least `least_step`. label(value, decimals) names each.
template <class Label>
Axis round_axis(double low, double high, double least_step, Label label) {
  const double rough = std::max({(high - low) / 5, least_step, 1e-6 * std::abs(high)});
  const double power = std::pow(10, std::floor(std::log10(rough)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    if (factor * power >= 0.999 * rough) step = factor * power;
  }
  const long first = std::lround(std::floor(low / step + 1e-6));
  const long last = std::max(first + 1, std::lround(std::ceil(high / step - 1e-6)));
  Axis axis{static_cast<double>(first) * step, static_cast<double>(last) * step};
  const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(step) - 1e-6)));
  for (long number = first; number <= last; ++number) {
    const double at = static_cast<double>(number) * step;
    axis.ticks.push_back({at, label(at, decimals)});
  }
  return axis;
}

inline Axis percent_axis(double low, double high) {
  return round_axis(low, high, 0.01, [](double share, int) { return percent(share); });
}

class Chart {
 public:
  struct Point {
    double x, y;
    /// A point without one gets no dot.
    std::string tooltip{};
  };

  Chart(Axis x, Axis y, const std::string& x_title) : x_(std::move(x)), y_(std::move(y)) {
    for (const Axis::Tick& tick : y_.ticks) {
      drawn_ += svg_line("grid", left, y_of(tick.at), right, y_of(tick.at));
      drawn_ += svg_text("end", left - 6, y_of(tick.at) + 4, tick.label);
    }
    for (const Axis::Tick& tick : x_.ticks)
      drawn_ += svg_text("middle", x_of(tick.at), bottom + 18, tick.label);
    drawn_ += svg_text("middle", (left + right) / 2, height - 5, x_title);
  }

  void add_line(const std::string& series, const std::vector<Point>& points) {
    Markup corners;
    for (const Point& point : points) corners += Markup(x_of(point.x)) + "," + y_of(point.y) + " ";
    drawn_ += element("polyline", {{"class", series}, {"points", corners}});
    for (const Point& point : points) {
      if (!point.tooltip.empty()) drawn_ += svg_dot(series, x_of(point.x), y_of(point.y), 3, point.tooltip);
    }
  }

  void add_bar(const std::string& series, double from, double to, double value, const std::string& label) {
    drawn_ += element("rect", {{"class", series},
                               {"x", x_of(from)},
                               {"y", y_of(value)},
                               {"width", x_of(to) - x_of(from)},
                               {"height", bottom - y_of(value)}});
    drawn_ += svg_text("middle strong", x_of((from + to) / 2), y_of(value) - 4, label);
  }

  [[nodiscard]] Markup draw(const std::string& description) const {
    return svg("chart", width, height, description, drawn_);
  }

 private:
  static constexpr double width = 420, height = 240;
  static constexpr double left = 46, right = width - 22, top = 18, bottom = height - 44;

  [[nodiscard]] double x_of(double value) const { return std::lerp(left, right, x_.share(value)); }
  [[nodiscard]] double y_of(double value) const { return std::lerp(bottom, top, y_.share(value)); }

  Axis x_, y_;
  Markup drawn_;
};

}  // namespace maniera::reporting
