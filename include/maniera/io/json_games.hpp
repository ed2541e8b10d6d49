// Games as the APIs of Lichess and Chess.com give them.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "maniera/io/json_records.hpp"
#include "maniera/io/pgn.hpp"

namespace maniera::io::detail {

class JsonGame {
 public:
  JsonGame(const JsonRecord& record, const std::string& source, Index line)
      : record_(record), source_(source), line_(line), builder_(line) {}

  /// Nothing if the filter turns it down.
  std::optional<GameRecord> read(const GameFilter& wanted) {
    read_tags();
    const bool has_pgn = text("moves").empty() && !text("pgn").empty();
    if (has_pgn && builder_.record().problem.empty()) return read_pgn(wanted);
    if (wanted && !wanted(builder_.game())) return std::nullopt;
    for (const std::string_view word : split(text("moves"), " .")) {
      if (is_null_move(word) || !is_annotation(word)) builder_.add_move(word, line_);
    }
    read_series();
    return builder_.finish();
  }

 private:
  [[nodiscard]] std::string_view text(std::string_view path) const {
    const auto found = record_.find(path);
    return found == record_.end() ? std::string_view() : found->second;
  }

  void tag(std::string_view name, std::string_view value) {
    if (!value.empty()) builder_.add_tag(name, value, line_);
  }

  void read_tags() {
    for (const auto& [color, side] : {std::pair("White", "white"), std::pair("Black", "black")}) {
      const std::string player = concat("players.", side, '.');
      if (const std::string_view level = text(player + "aiLevel"); !level.empty())
        tag(color, concat("lichess AI level ", level));
      for (const std::string& path : {concat(side, ".username"), player + "name", player + "userId",
                                      player + "user.id", player + "user.name"})
        tag(color, text(path));
      tag(concat(color, "Elo"), text(player + "rating"));
    }
    tag("Site", "https://lichess.org/");
    tag("FEN", text("initialFen"));
    for (const char* path : {"variant", "variant.key", "rules"}) tag("Variant", text(path));
    if (!text("clock.initial").empty())
      tag("TimeControl", concat(text("clock.initial"), '+', text("clock.increment")));
    if (text("speed") == "correspondence") tag("TimeControl", "-");
    builder_.game().result = result();
    builder_.game().date = date();
  }

  [[nodiscard]] chess::Result result() const {
    if (text("winner") == "white") return chess::Result::white_wins;
    if (text("winner") == "black") return chess::Result::black_wins;
    const std::string_view status = text("status");
    const bool drawn = status == "draw" || status == "stalemate" || status == "outoftime" ||
                       status == "timeout" || status == "insufficientMaterialClaim";
    return drawn ? chess::Result::draw : chess::Result::unknown;
  }

  [[nodiscard]] int date() const {
    const std::int64_t days = parse_number<std::int64_t>(text("createdAt")).value_or(0) / 86'400'000;
    if (days <= 0 || days > 1'000'000) return 0;
    const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(days))};
    return static_cast<int>(day.year()) * 10'000 +
           static_cast<int>(static_cast<unsigned>(day.month()) * 100 + static_cast<unsigned>(day.day()));
  }

  /// Lichess counts in centiseconds and centipawns.
  void read_series() {
    chess::Game& game = builder_.game();
    const auto hundredths = [&](const std::string& path) {
      const std::optional<int> value = parse_number<int>(text(path));
      return value ? static_cast<float>(*value) / 100 : NAN;
    };
    for (Index ply = 0; !text("clocks.0").empty() && ply < game.plies(); ++ply)
      game.clocks.push_back(hundredths("clocks." + format_number(ply)));
    const bool analysed = !text("analysis.0.eval").empty() || !text("analysis.0.mate").empty();
    for (Index ply = 0; analysed && ply < game.plies(); ++ply) {
      const std::string entry = "analysis." + format_number(ply);
      const chess::Color to_move =
          (ply - game.first_ply(chess::white)) % 2 == 0 ? chess::black : chess::white;
      game.evaluations.push_back(parse_evaluation(concat('#', text(entry + ".mate")), to_move)
                                     .value_or(hundredths(entry + ".eval")));
    }
  }

  std::optional<GameRecord> read_pgn(const GameFilter& wanted) {
    MemoryStream pgn(text("pgn"), concat(source_, ':', line_, ": pgn"));
    std::optional<GameRecord> record = PgnReader(pgn, {}, 1 << 12).next();
    if (!record) record = builder_.finish();
    for (const chess::Color side : {chess::white, chess::black}) {
      if (record->game.players[side].empty()) record->game.players[side] = builder_.game().players[side];
    }
    record->line = line_;
    return !wanted || wanted(record->game) ? std::move(record) : std::nullopt;
  }

  const JsonRecord& record_;
  const std::string& source_;
  Index line_;
  GameBuilder builder_;
};

}  // namespace maniera::io::detail
