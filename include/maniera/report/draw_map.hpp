// The map of styles, as SVG, with as many names as fit.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "maniera/report/markup.hpp"
#include "maniera/report/style_map.hpp"

namespace maniera::reporting {

namespace detail {

inline constexpr std::array<double, 2> map_size{420, 300};

struct Box {
  double x, y, width, height;

  [[nodiscard]] bool overlaps(const Box& other) const {
    return x < other.x + other.width && other.x < x + width && y < other.y + other.height &&
           other.y < y + height;
  }
  [[nodiscard]] bool is_on_map() const {
    return x >= 0 && y >= 0 && x + width <= map_size[0] && y + height <= map_size[1];
  }
};

/// One scale for both axes, so that distances can be compared.
inline std::vector<std::array<double, 2>> fit_to_map(const StyleMap& map) {
  constexpr double margin = 24;
  std::array<double, 2> middle{};
  double scale = HUGE_VAL;
  for (const std::size_t axis : {0, 1}) {
    const auto [low, high] =
        std::ranges::minmax_element(map.players, {}, [&](const MappedPlayer& p) { return p.place[axis]; });
    middle[axis] = (low->place[axis] + high->place[axis]) / 2;
    scale = std::min(scale, (map_size[axis] - 2 * margin) / (high->place[axis] - low->place[axis] + 1e-6));
  }
  std::vector<std::array<double, 2>> places(map.players.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (const std::size_t axis : {0, 1})
      places[i][axis] = map_size[axis] / 2 + scale * (map.players[i].place[axis] - middle[axis]);
  }
  return places;
}

/// Beside (x, y), wherever it covers nothing `taken`; nothing if there is no such place, unless `needed`.
inline Markup place_label(std::string name, double x, double y, bool needed, std::vector<Box>& taken) {
  constexpr std::size_t longest = 20;
  if (name.size() > longest) {
    name.resize(longest - 2);
    while (!is_utf8(name)) name.pop_back();
    name += "\xe2\x80\xa6";
  }
  const double width = 7.0 * static_cast<double>(name.size());
  const std::array<Box, 4> choices{{{x + 8, y - 7, width, 14},
                                    {x - 8 - width, y - 7, width, 14},
                                    {x - width / 2, y - 21, width, 14},
                                    {x - width / 2, y + 7, width, 14}}};
  std::size_t side = 0;
  const auto is_free = [&](const Box& box) {
    return box.is_on_map() &&
           std::ranges::none_of(taken, [&](const Box& other) { return box.overlaps(other); });
  };
  while (side < choices.size() && !is_free(choices[side])) ++side;
  if (side == choices.size() && !needed) return {};
  if (side == choices.size()) side = choices[0].is_on_map() ? 0 : 1;
  taken.push_back(choices[side]);
  constexpr std::array anchors{"name", "name end", "name middle", "name middle"};
  constexpr std::array shifts{8, -8, 0, 0};
  return svg_text(concat(anchors[side], needed ? " strong" : ""), x + shifts[side], choices[side].y + 11,
                  name);
}

}  // namespace detail

/// The last player stands out. A line joins each player to their nearest neighbour.
inline Markup draw_map(const StyleMap& map) {
  const std::vector<std::array<double, 2>> places = detail::fit_to_map(map);
  const Index last = std::ssize(places) - 1;
  Markup links;
  Markup dots;
  std::vector<detail::Box> taken;
  for (Index i = 0; i <= last; ++i) {
    const auto [x, y] = places[i];
    const auto [near_x, near_y] = places[map.players[i].neighbours[0]];
    links += svg_line("link", x, y, near_x, near_y);
    dots += svg_dot(i == last ? "personal" : "base", x, y, i == last ? 6 : 4, map.players[i].name);
    taken.push_back({x - 4, y - 4, 8, 8});
  }
  // The player and their neighbours have the first pick of room for a name.
  std::vector<Index> order = first_numbers(last);
  std::stable_partition(order.begin(), order.end(),
                        [&](Index i) { return std::ranges::count(map.players[last].neighbours, i) > 0; });
  order.insert(order.begin(), last);
  for (const Index i : order)
    dots += detail::place_label(map.players[i].name, places[i][0], places[i][1], i == last, taken);
  return svg("chart", detail::map_size[0], detail::map_size[1], "Map of playing styles", links + dots);
}

}  // namespace maniera::reporting
