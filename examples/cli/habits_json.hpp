// A study of habits as JSON. Moves are in UCI, and games count from 1.
#pragma once

#include "maniera/habits/words.hpp"
#include "output.hpp"

namespace cli {

inline Json line_json(const chess::History& history) {
  Json moves = Json::array();
  for (const chess::Move move : chess::moves_between(chess::History(history[0].board), history))
    moves.push_back(chess::to_uci(move));
  return moves;
}

inline Json mistake_json(const habits::Mistake& mistake) {
  Json games = Json::array();
  for (const Index game : mistake.games) games.push_back(game + 1);
  return {{"fen", chess::to_fen(mistake.history.board())},
          {"line", line_json(mistake.history)},
          {"move", chess::to_uci(mistake.move)},
          {"san", chess::to_san(mistake.history.board(), mistake.move)},
          {"times", mistake.games.size()},
          {"of", mistake.chances},
          {"better", mistake.better ? Json(chess::to_uci(*mistake.better)) : Json()},
          {"evaluations", {mistake.swing.before, mistake.swing.after}},
          {"loss", mistake.loss()},
          {"total_loss", mistake.total_loss()},
          {"score", mistake.score},
          {"games", games}};
}

inline Json tendency_json(const habits::Tendency& tendency) {
  const auto name = [](habits::Verdict verdict) {
    return habits::verdict_names[static_cast<std::size_t>(verdict)];
  };
  return {{"moves", tendency.moves},           {"judged", tendency.judged},
          {"blunders", tendency.blunders},     {"blunder_rate", tendency.blunder_rate()},
          {"slips", tendency.slips},           {"expected", tendency.expected},
          {"ratio", tendency.ratio()},         {"interval", {tendency.low, tendency.high}},
          {"verdict", name(tendency.verdict)}, {"beside_own_level", name(tendency.beside_own_level)}};
}

inline Json branch_json(const habits::Branch& branch, const chess::Board& board) {
  Json next = Json::array();
  for (const habits::Branch& twig : branch.next) {
    chess::Board after = board;
    after.play(twig.move);
    next.push_back({{"move", chess::to_uci(twig.move)}, {"san", chess::to_san(board, twig.move)}});
    next.back().update(branch_json(twig, after));
  }
  return {{"name", branch.name.empty() ? Json() : Json(branch.name)},
          {"games", branch.games},
          {"wins", branch.wins},
          {"draws", branch.draws},
          {"losses", branch.losses},
          {"score", branch.score()},
          {"next", next}};
}

inline Json changes_json(const habits::Study& study) {
  const auto when = [&](Index game) {
    return Json{{"game", game + 1}, {"date", io::detail::pgn_date(study.games[game].date)}};
  };
  const auto shift = [](const habits::Shift& of) { return Json{{"before", of.before}, {"after", of.after}}; };
  Json switches = Json::array(), trends = Json::array();
  for (const habits::Switch& change : study.changes.switches) {
    switches.push_back(when(change.game));
    switches.back().update({{"fen", chess::to_fen(change.history.board())},
                            {"from", chess::to_uci(change.from)},
                            {"to", chess::to_uci(change.to)},
                            {"share_of_from", shift(change.of_from)},
                            {"share_of_to", shift(change.of_to)}});
  }
  for (const habits::Trend& trend : study.changes.trends) {
    trends.push_back(when(trend.game));
    trends.back()["measure"] = habits::measure_names[static_cast<std::size_t>(trend.measure)];
    trends.back().update(shift(trend.shift));
  }
  return {{"repertoire", switches}, {"play", trends}};
}

inline Json habits_json(const habits::Study& study) {
  Json document{{"player", study.player},
                {"games", study.games.size()},
                {"base", study.base},
                {"engine", study.engine.empty() ? Json() : Json(study.engine)},
                {"headlines", headlines(study)},
                {"missing", missing(study)},
                {"recurring_mistakes", Json::array()},
                {"overall", tendency_json(study.overall())}};
  for (const habits::Mistake& mistake : study.recurring)
    document["recurring_mistakes"].push_back(mistake_json(mistake));
  for (const habits::Tendency& tendency : std::span(study.tendencies).subspan(1)) {
    const char* key = std::array{"", "by_phase", "by_time_left", "by_piece",
                                 "by_kind"}[static_cast<std::size_t>(tendency.grouping)];
    document[key][tendency.name] = tendency_json(tendency);
  }
  document["repertoire"] = {{"white", branch_json(study.repertoire[chess::white], {})},
                            {"black", branch_json(study.repertoire[chess::black], {})}};
  document["changes"] = changes_json(study);
  Json drills = Json::array(), traps = Json::array();
  for (const habits::Drill& drill : study.drills) {
    drills.push_back(mistake_json(drill));
    drills.back()["chance"] = drill.chance;
  }
  for (const habits::Trap& trap : study.traps) {
    traps.push_back(mistake_json(trap));
    traps.back().update({{"reach", trap.reach},
                         {"chance", trap.chance},
                         {"base_chance", trap.base_chance},
                         {"worth", trap.worth()},
                         {"reply", trap.reply ? Json(chess::to_uci(*trap.reply)) : Json()}});
  }
  document.update({{"drills", drills}, {"preparation", traps}});
  return document;
}

}  // namespace cli
