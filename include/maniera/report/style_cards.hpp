// The report's cards about the player among other players.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "maniera/report/chart.hpp"
#include "maniera/report/draw_map.hpp"
#include "maniera/report/layout.hpp"
#include "maniera/report/style_study.hpp"

namespace maniera::reporting {

namespace detail {

inline Markup ask_for_candidates() {
  return tag("p", concat("Add ", Setting{"candidates", "a candidates'"},
                         " FOLDER, with a game file for each of some other players."));
}

}  // namespace detail

inline Markup map_card(const std::optional<StyleFindings>& findings) {
  const std::string title = "Map of styles";
  if (!findings) return card("map", title, detail::ask_for_candidates());
  const StyleMap& map = findings->map;
  const auto neighbours_of = [&](const MappedPlayer& player) {
    Markup names;
    for (const Index other : player.neighbours)
      names += (other == player.neighbours[0] ? "" : ", ") + tag("bdi", map.players[other].name);
    return names;
  };
  Markup rows;
  for (const MappedPlayer& player : map.players) rows += table_row({player.name, neighbours_of(player)});
  return card(
      "map", title,
      tag("p", "Most alike: " + neighbours_of(map.players.back()) +
                   ". A line joins each player to their nearest neighbour. The plane shows " +
                   percent(map.variance_shown) + " of the variance." +
                   (map.left_off > 0
                        ? concat(" It holds the ", map.players.size() - 1, " most alike, and leaves off ",
                                 quantity(map.left_off, "other player"), '.')
                        : "")) +
          draw_map(map) + folded("Everyone's nearest neighbours", table({"Player", "Nearest first"}, rows)));
}

inline Markup identifiability_card(const std::optional<StyleFindings>& findings) {
  const std::string title = "How identifiable";
  if (!findings) return card("identifiability", title, detail::ask_for_candidates());
  const Identifiability& whole = findings->identifiability[0];
  const Identifiability& late = findings->identifiability[1];
  if (whole.points.empty()) {
    return card(
        "identifiability", title,
        tag("p", concat("Give at least ", 2 * style::fewest_games, " games that the encoder has not seen.")));
  }
  const auto x_of = [](Index games) { return std::log(static_cast<double>(games)); };
  Axis sizes{x_of(whole.points.front().games) - 0.1, x_of(whole.points.back().games) + 0.1};
  for (const Identifiability::Point& point : whole.points)
    sizes.ticks.push_back({x_of(point.games), with_commas(point.games)});
  Chart chart(sizes, percent_axis(0, 1), "Anonymous games");
  const double chance = 1 / static_cast<double>(whole.candidates);
  chart.add_line("guide", {{sizes.low, chance}, {sizes.high, chance}});
  Markup rows;
  const auto add = [&](const char* series, const char* openings, const Identifiability& curve) {
    std::vector<Chart::Point> points;
    for (const auto& [games, accuracy] : curve.points) {
      points.push_back({x_of(games), accuracy, percent(accuracy) + " from " + quantity(games, "game")});
      rows += table_row({openings, with_commas(curve.candidates), with_commas(games), percent(accuracy)});
    }
    chart.add_line(series, points);
  };
  add("base", "without", late);
  add("personal", "with", whole);
  const std::string method =
      concat("How often the player is ranked first of ", whole.candidates, " candidates, when known from ",
             quantity(whole.reference_games, "other game"), ", over ", Identifiability::draws, " draws.");
  const Markup missing =
      late.points.empty()
          ? tag("p", concat("To see it without openings, give more games of over ", late.k, " moves."))
          : Markup();
  return card("identifiability", title,
              tag("p", method) +
                  legend({{"personal", "Whole games"},
                          {"base", concat("Without the first ", late.k, " moves")},
                          {"guide", "Chance"}}) +
                  chart.draw("Identification by number of games") + missing +
                  folded("Numbers", table({"Openings", "Candidates", "Games", "Ranked first"}, rows)));
}

}  // namespace maniera::reporting
