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

inline void warn_about(const io::ReadReport& report) {
  for (const std::string& example : report.examples) std::cerr << "skipped " << example << '\n';
  if (const Index more = report.skipped - std::ssize(report.examples); more > 0) {
    std::cerr << "skipped " << counted(more, "more game") << '\n';
  }
  if (report.duplicates > 0) std::cerr << "dropped " << counted(report.duplicates, "duplicate game") << '\n';
}

inline Json to_json(const MoveMatching& score) {
  return {{"positions", score.positions}, {"accuracy", score.accuracy()}, {"nll", score.nll()}};
}

}  // namespace cli
