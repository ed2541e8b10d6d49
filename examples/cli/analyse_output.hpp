// The study of a position as JSON, as a table, and as a note in PGN.
#pragma once

#include <span>
#include <string>

#include "maniera/io/pgn_writer.hpp"
#include "maniera/search/inevitability.hpp"
#include "output.hpp"

namespace cli::analysis {

using Study = search::Study<chess::Move>;
using MoveStudy = search::MoveStudy<chess::Move>;

inline std::string percent(double share, int decimals = 0) { return fixed(100 * share, decimals) + '%'; }

inline std::string value_text(const MoveStudy& move) {
  if (move.mate) return concat('#', *move.mate);
  if (!move.value) return "?";
  return move.proven ? "draw" : (*move.value < 0 ? "" : "+") + fixed(*move.value, 2);
}

inline std::string share_text(const search::Proportion& p) {
  return concat(percent(p.share), " (", fixed(100 * p.low, 0), '-', fixed(100 * p.high, 0), ')');
}

inline std::string move_number_text(const chess::Board& board) {
  return concat(board.move_number, board.turn == chess::white ? "." : "...");
}

/// Writes studies that were made with these options.
struct Format {
  const search::StudyOptions& options;
  std::span<const io::Path> models;

  /// A part of method(), by which an earlier analysis is told from a file of games.
  static constexpr const char* mark = " nodes; root noise ";

  [[nodiscard]] std::string method() const {
    const search::Options& tree = options.search;
    const Index searches = options.searches_per_model();
    return concat(searches, searches == 1 ? " search" : " searches",
                  models.size() > 1 ? concat(" by each of ", models.size(), " models") : "", " to ",
                  options.budgets.back(), mark, tree.noise > 0 ? concat(tree.noise) : "off", ", rollouts ",
                  tree.rollout_weight > 0 ? concat(tree.rollout_weight) : "off");
  }

  [[nodiscard]] Json method_json() const {
    Json names = Json::array();
    for (const io::Path& model : models) names.push_back(model.string());
    return {{"models", names},
            {"nodes", options.budgets},
            {"searches", options.searches_per_model()},
            {"randomness", {{"noise", options.search.noise}, {"rollouts", options.search.rollout_weight}}}};
  }

  [[nodiscard]] Json move_json(const chess::Board& board, const MoveStudy& move) const {
    Json inevitability = Json::array();
    for (std::size_t i = 0; i < options.budgets.size(); ++i) {
      const auto [share, low, high] = move.inevitability[i];
      Json entry{{"nodes", options.budgets[i]}, {"share", share}, {"interval", {low, high}}};
      if (models.size() > 1) entry["by_model"] = move.by_model[i];
      inevitability.push_back(entry);
    }
    return {{"move", chess::to_uci(move.move)},
            {"san", chess::to_san(board, move.move)},
            {"prior", move.prior},
            {"value", move.value ? Json(*move.value) : Json()},
            {"proven", move.proven},
            {"mate", move.mate ? Json(*move.mate) : Json()},
            {"visits", move.visits},
            {"inevitability", inevitability}};
  }

  [[nodiscard]] Json position_json(const chess::Board& board, const Study& study) const {
    Json moves = Json::array();
    for (const MoveStudy& move : study.moves) moves.push_back(move_json(board, move));
    Json disagreements = Json::array();
    for (std::size_t i = 0; i < options.budgets.size(); ++i) {
      const auto [play, training] = study.disagreements[i];
      disagreements.push_back({{"nodes", options.budgets[i]},
                               {"play", play},
                               {"training", models.size() > 1 ? Json(training) : Json()}});
    }
    return {{"fen", chess::to_fen(board)},
            {"best", chess::to_uci(study.moves[0].move)},
            {"surprising", study.surprising},
            {"disagreement", disagreements},
            {"moves", moves}};
  }

  void print_heading() const {
    print_row("move", "prior", "value", [&](std::size_t i) { return concat(options.budgets[i], " nodes"); });
  }

  void print_move(const std::string& label, const Study& study, const MoveStudy& move) const {
    print_row(
        label, percent(move.prior, 1), value_text(move),
        [&](std::size_t i) { return share_text(move.inevitability[i]); },
        study.surprising && &move == study.moves.data() ? "  unlikely yet best" : "");
  }

  void print_position(const chess::Board& board, const Study& study) const {
    print_heading();
    for (const MoveStudy& move : study.moves) print_move(chess::to_san(board, move.move), study, move);
    print_disagreement(study);
  }

  /// The move played, and below it the best if that is another.
  void print_ply(const chess::Board& board, const Study& study, chess::Move played) const {
    print_move(move_number_text(board) + ' ' + chess::to_san(board, played), study, study.of(played));
    const MoveStudy& best = study.moves[0];
    if (best.move != played) print_move("  best " + chess::to_san(board, best.move), study, best);
    if (models.size() > 1) print_disagreement(study);
  }

  [[nodiscard]] io::PlyNote note(const Study& study, chess::Move played) const {
    const MoveStudy& best = study.moves[0];
    if (best.move == played) return {move_note(study, best)};
    return {move_note(study, study.of(played)), best.move, move_note(study, best)};
  }

 private:
  template <class Cell>
  void print_row(const std::string& label, const std::string& prior, const std::string& value, Cell cell,
                 std::string_view flag = "") const {
    std::cout << std::left << std::setw(14) << label << std::right << std::setw(7) << prior << std::setw(7)
              << value;
    for (std::size_t i = 0; i < options.budgets.size(); ++i) std::cout << std::setw(15) << cell(i);
    std::cout << flag << '\n' << std::flush;
  }

  void print_disagreement(const Study& study) const {
    print_row(
        "  from play", "", "", [&](std::size_t i) { return percent(study.disagreements[i].play); },
        "  disagreement");
    if (models.size() > 1) {
      print_row(
          "  from models", "", "", [&](std::size_t i) { return percent(study.disagreements[i].training); },
          "  disagreement");
    }
  }

  [[nodiscard]] io::MoveNote move_note(const Study& study, const MoveStudy& move) const {
    std::string text = concat("prior ", percent(move.prior, 1), ", value ", value_text(move), ", chosen by");
    for (std::size_t i = 0; i < options.budgets.size(); ++i)
      text += concat(i > 0 ? ", " : " ", share_text(move.inevitability[i]), " at ", options.budgets[i]);
    const bool surprising = study.surprising && &move == study.moves.data();
    return {surprising ? 1 : 0, text + (surprising ? " nodes; unlikely yet best" : " nodes")};
  }
};

}  // namespace cli::analysis
