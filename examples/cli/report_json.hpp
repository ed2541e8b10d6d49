// The JSON that maniera report reads and writes: a training log in, the page's numbers out.
#pragma once

#include <map>
#include <sstream>
#include <string>

#include "maniera/io/compressed.hpp"
#include "maniera/report/page.hpp"
#include "output.hpp"

namespace cli {

/// A step that comes again, as after a resumed run, keeps its last values.
inline reporting::TrainingCurve read_training_log(const io::Path& path) {
  constexpr std::size_t largest_log = std::size_t{256} << 20;
  io::InputFile file(path);
  std::istringstream lines(io::read_decompressed(file, largest_log));
  reporting::TrainingCurve curve;
  Index number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = concat(io::display(path), ':', ++number, ": ");
    if (split(line).empty()) continue;
    const Json entry = Json::parse(line, nullptr, false);
    require(entry.is_object() && entry.contains("step") && entry["step"].is_number_unsigned() &&
                entry["step"].get<Index>() >= 0,
            place, "expected a JSON object with a whole number as 'step'");
    const auto store = [&](std::map<Index, double>& values, const char* key) {
      if (!entry.contains(key) || entry[key].is_null()) return;
      require(entry[key].is_number() && std::abs(entry[key].get<double>()) < 1e30, place, "'", key,
              "' is not a usable number");
      values[entry["step"].get<Index>()] = entry[key].get<double>();
    };
    store(curve.loss, "loss");
    store(curve.validation_nll, "validation_nll");
  }
  require(!curve.empty(), io::display(path), " has no line with a 'loss'");
  return curve;
}

inline Json paired_json(const reporting::PairedMatching& pair) {
  return {{"base", to_json(pair.base)}, {"personal", to_json(pair.personal)}};
}

inline Json signatures_json(const reporting::Comparison& comparison) {
  Json entries = Json::array();
  for (const auto* phase : {&comparison.opening_signatures, &comparison.later_signatures}) {
    for (const reporting::SignatureMove& signature : *phase) {
      entries.push_back({{"fen", chess::to_fen(signature.board)},
                         {"ply", signature.ply},
                         {"move", chess::to_uci(signature.personal.played.move)},
                         {"personal", signature.personal.played.probability()},
                         {"base", signature.base.played.probability()},
                         {"base_move", chess::to_uci(signature.base.likeliest.move)}});
    }
  }
  return entries;
}

inline void add_style_json(const reporting::StyleFindings& found, Json& document) {
  for (const reporting::MappedPlayer& player : found.map.players) {
    Json neighbours = Json::array();
    for (const Index other : player.neighbours) neighbours.push_back(found.map.players[other].name);
    document["map"].push_back({{"player", player.name}, {"place", player.place}, {"neighbours", neighbours}});
  }
  document["left_off_map"] = found.map.left_off;
  document["identifiability"] = Json::array();
  for (const reporting::Identifiability& curve : found.identifiability) {
    for (const auto& [games, accuracy] : curve.points) {
      document["identifiability"].push_back(
          {{"k", curve.k}, {"candidates", curve.candidates}, {"games", games}, {"accuracy", accuracy}});
    }
  }
}

inline Json comparison_json(const reporting::Findings& findings) {
  const reporting::Comparison& comparison = findings.comparison;
  Json document = paired_json(comparison.overall);
  document["gain"] = comparison.gain.gain;
  document["gain_standard_error"] = comparison.gain.standard_error;
  document["games"] = comparison.games;
  document["held_out"] = findings.fairness == reporting::Fairness::unknown
                             ? Json()
                             : Json(findings.fairness == reporting::Fairness::held_out);
  for (Index band = 0; const reporting::PairedMatching& pair : comparison.by_ply)
    document["by_ply"][format_number(band++ * reporting::Comparison::plies_per_band)] = paired_json(pair);
  for (std::size_t grade = 0; grade < comparison.by_quality.size(); ++grade)
    document["by_quality"][quality::grade_names[grade]] = paired_json(comparison.by_quality[grade]);
  document["calibration_error"] = {{"base", comparison.base_reliability.error()},
                                   {"personal", comparison.personal_reliability.error()}};
  document["signature_moves"] = signatures_json(comparison);
  return document;
}

inline Json findings_json(const reporting::Findings& findings) {
  Json document = findings.personal_model.empty() ? Json::object() : comparison_json(findings);
  if (findings.style) add_style_json(*findings.style, document);
  return document;
}

}  // namespace cli
