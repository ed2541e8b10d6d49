// What the commands share on the way out. Results go to standard output, all else to standard error.
#pragma once

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "maniera/io/games.hpp"
#include "maniera/tasks/evaluate.hpp"

namespace cli {

using namespace maniera;
using Json = nlohmann::ordered_json;

inline void print_json(const Json& document) {
  std::cout << document.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
}

inline std::string fixed(double value, int decimals, int width = 0) {
  return concat(std::fixed, std::setprecision(decimals), std::setw(width), value);
}

inline std::string counted(Index count, const std::string& noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

/// Whole lines, or nothing.
inline std::string warnings_of(const io::ReadReport& report) {
  std::string lines;
  for (const std::string& example : report.examples) lines += "skipped " + example + '\n';
  if (const Index more = report.skipped - std::ssize(report.examples); more > 0) {
    lines += "skipped " + counted(more, "more game") + "; in all";
    for (char mark = ':'; const auto& [reason, count] : report.reasons)
      lines += concat(std::exchange(mark, ','), ' ', count, ' ', reason);
    lines += '\n';
  }
  for (const std::string& alias : report.unused_aliases) lines += "no games by " + in_quotes(alias) + '\n';
  if (report.duplicates > 0) lines += "dropped " + counted(report.duplicates, "duplicate game") + '\n';
  return lines;
}

inline Json to_json(const MoveMatching& score) {
  return {{"positions", score.positions}, {"accuracy", score.accuracy()}, {"nll", score.nll()}};
}

}  // namespace cli
