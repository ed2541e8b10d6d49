// A player's games from Lichess, which streams them all in one answer.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>

#include "maniera/io/fetched_games.hpp"
#include "maniera/io/site_client.hpp"

namespace maniera::io::detail {

/// The cursor is the start, in milliseconds, of the last game that came, or of the first that is still going
/// on.
class LichessFetch {
 public:
  LichessFetch(const SiteClient& client, const std::string& server, const std::string& player,
               FetchedGames& file)
      : client_(client), url_(server + "/api/games/user/" + player), player_(player), file_(file) {}

  void run() {
    latest_ = file_.cursor;
    const HttpResponse response = client_.persist("Lichess", [&] { return attempt(); });
    require(response.status != 404, ErrorKind::network, "Lichess answers 404: it knows no player ",
            in_quotes(player_));
    require(response.problem.empty(), ErrorKind::network,
            "cannot fetch from Lichess: ", client_.explain(response));
  }

 private:
  static constexpr Index earliest_allowed = 1'356'998'400'070;

  HttpResponse attempt() {
    const std::string query = concat(
        "?sort=dateAsc&clocks=true&evals=true&ongoing=true&perfType=ultraBullet,bullet,blitz,rapid,classical,"
        "correspondence",
        latest_ >= earliest_allowed ? concat("&since=", latest_) : "");
    asked_from_ = latest_;
    std::string text;
    bool is_pgn = true;
    HttpResponse response = client_.get(url_ + query, "application/x-chess-pgn", [&](std::string_view piece) {
      take_whole_games(text += piece, [&](std::string_view game) { is_pgn = is_pgn && take(game); });
      require(text.size() <= longest_game_text, ErrorKind::network, "what Lichess sends is not PGN");
      file_.save_if_due();
    });
    if (response.problem.empty() && !(is_pgn && take(text)))
      response.problem =
          opens_web_page(without_lead(text)) ? "it sent a web page" : "what it sent is not whole games";
    return response;
  }

  /// False if it is neither a whole game nor blank.
  bool take(std::string_view game) {
    game = trimmed(game, " \r\n");
    if (game.empty()) return true;
    const std::string_view result = tag_value(game, "Result");
    if (!game.starts_with("[Event ") || result.empty() || !game.ends_with(result)) return false;
    const Index start = start_of(game);
    // Out of order, a later time says nothing about what has come before it.
    is_in_order_ &= start == 0 || start >= latest_ || start < asked_from_;
    latest_ = is_in_order_ ? std::max(latest_, start) : asked_from_;
    const bool goes_on = result == "*" && tag_value(game, "Termination") == "Unterminated";
    if (!has_unfinished_ || !is_in_order_) file_.cursor = latest_;
    has_unfinished_ |= goes_on;
    if (!goes_on) file_.add(game);
    return true;
  }

  /// 0 if the tags do not say.
  static Index start_of(std::string_view game) {
    using namespace std::chrono;
    const int date = parse_date(tag_value(game, "UTCDate")).value;
    const year_month_day when{year(date / 10'000), month(date / 100 % 100), day(date % 100)};
    const float time = std::min(parse_clock(tag_value(game, "UTCTime")).value_or(0), 86'399.F);
    return when.ok()
               ? 1000 * (86'400 * Index{sys_days(when).time_since_epoch().count()} + static_cast<Index>(time))
               : 0;
  }

  const SiteClient& client_;
  std::string url_, player_;
  FetchedGames& file_;
  Index latest_ = 0, asked_from_ = 0;
  bool has_unfinished_ = false, is_in_order_ = true;
};

}  // namespace maniera::io::detail
