// A player's games from Chess.com, which has a file for each month.
#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "maniera/io/fetched_games.hpp"
#include "maniera/io/site_client.hpp"

namespace maniera::io::detail {

/// The cursor is a month, as yyyymm: the last that came, since it may have grown, or the first that failed.
class ChessComFetch {
 public:
  ChessComFetch(const SiteClient& client, const std::string& server, const std::string& player,
                FetchedGames& file)
      : client_(client), url_(server + "/pub/player/" + player + "/games/"), player_(player), file_(file) {}

  /// One month that the site cannot serve must not keep back the later ones.
  void run() {
    constexpr int most_failures_in_a_row = 3;
    std::string failures;
    int in_a_row = 0;
    const std::set<Index> all = months();
    for (auto month = all.lower_bound(file_.cursor); month != all.end() && in_a_row < most_failures_in_a_row;
         ++month) {
      const std::string name = concat(*month / 100, *month % 100 < 10 ? "/0" : "/", *month % 100);
      nlohmann::json games;
      const HttpResponse response = get_list(name, "games", games);
      add(games, name);
      if (failures.empty()) file_.cursor = *month;
      file_.save_if_due();
      in_a_row = response.problem.empty() ? 0
                 : response.status == 429 ? most_failures_in_a_row
                                          : in_a_row + 1;
      if (in_a_row > 0)
        failures += concat(failures.empty() ? "" : ", ", name, " (", client_.explain(response), ')');
    }
    require(failures.empty(), ErrorKind::network, "cannot fetch from Chess.com the games of ", failures,
            in_a_row == most_failures_in_a_row ? ", and stopped there" : "");
  }

 private:
  HttpResponse get_list(const std::string& path, const char* key, nlohmann::json& list) const {
    constexpr std::size_t largest_month = 256 << 20;
    return client_.persist("Chess.com's " + path, [&] {
      std::string text;
      HttpResponse response = client_.get(url_ + path, "application/json", [&](std::string_view piece) {
        require((text += piece).size() <= largest_month, ErrorKind::network, "Chess.com's ", path,
                " is larger than the limit of ", largest_month >> 20, " MB");
      });
      if (!response.problem.empty()) return response;
      nlohmann::json document = nlohmann::json::parse(text, nullptr, false);
      if (document.is_object() && document[key].is_array()) {
        list = std::move(document[key]);
      } else {
        response.problem = opens_web_page(without_lead(text)) ? "it sent a web page"
                                                              : concat("what it sent is no list of ", key);
      }
      return response;
    });
  }

  /// Only the ends of the listed addresses are used, so that no answer can send us elsewhere.
  [[nodiscard]] std::set<Index> months() const {
    nlohmann::json addresses;
    const HttpResponse response = get_list("archives", "archives", addresses);
    require(response.status != 404 && response.status != 410, ErrorKind::network, "Chess.com answers ",
            response.status, ": it knows no player ", in_quotes(player_));
    require(response.problem.empty(), ErrorKind::network,
            "cannot fetch from Chess.com: ", client_.explain(response));
    std::set<Index> found;
    for (const nlohmann::json& address : addresses) {
      const std::string text = address.is_string() ? address.get<std::string>() : "";
      const int date = text.size() < 7 ? 0 : parse_date(text.substr(text.size() - 7)).value;
      require(date / 100 % 100 != 0, ErrorKind::network, "Chess.com lists ", in_quotes(text),
              ", which is no month");
      found.insert(date / 100);
    }
    return found;
  }

  /// Bughouse and other variants are left where they are.
  void add(const nlohmann::json& games, const std::string& month) {
    Index without_moves = 0;
    for (const nlohmann::json& game : games) {
      if (game.contains("rules") && game["rules"] != "chess") continue;
      const bool has_pgn = game.contains("pgn") && game["pgn"].is_string();
      if (has_pgn) file_.add(game["pgn"].get<std::string>());
      without_moves += has_pgn ? 0 : 1;
    }
    if (without_moves > 0)
      client_.note(
          concat("Chess.com's ", month, " lists ", count_of(without_moves, "game"), " without moves"));
  }

  const SiteClient& client_;
  std::string url_, player_;
  FetchedGames& file_;
};

}  // namespace maniera::io::detail
