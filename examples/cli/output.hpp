// What the commands share on the way out. Results go to standard output, all else to standard error.
#pragma once

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "maniera/io/many_players.hpp"
#include "maniera/maia/evaluate.hpp"

namespace cli {

using namespace maniera;
using Json = nlohmann::ordered_json;

inline void print_json(const Json& document) {
  std::cout << document.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
}

inline std::string fixed(double value, int decimals, int width = 0) {
  return concat(std::fixed, std::setprecision(decimals), std::setw(width), value);
}

inline void print_note(const std::string& line) { std::cerr << line + '\n'; }

inline Json to_json(const io::PlayersSummary& summary) {
  Json failures = Json::array();
  for (const auto& [player, error, kind] : summary.failures)
    failures.push_back({{"player", player}, {"error", error}});
  return {{"done", summary.done}, {"already_done", summary.already_done}, {"failed", failures}};
}

inline Json to_json(const MoveMatching& score) {
  return {{"positions", score.positions}, {"accuracy", score.accuracy()}, {"nll", score.nll()}};
}

inline Json to_json(const Gain& gain) {
  return {{"base", to_json(gain.before)},
          {"personal", to_json(gain.after)},
          {"gain", gain.accuracy.value},
          {"gain_interval", {gain.accuracy.low, gain.accuracy.high}},
          {"nll_change_interval", {gain.nll.low, gain.nll.high}}};
}

inline std::string in_points(const Change& gain, int width = 0) {
  return fixed(100 * gain.value, 2, width) + " points" +
         (std::isnan(gain.low)
              ? " (too few games for an interval)"
              : " (95% interval " + fixed(100 * gain.low, 1) + " to " + fixed(100 * gain.high, 1) + ")");
}

}  // namespace cli
