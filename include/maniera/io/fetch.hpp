// Downloads a player's games from Lichess or Chess.com. It needs the CMake target maniera::download.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "maniera/io/fetch_chess_com.hpp"
#include "maniera/io/fetch_lichess.hpp"

namespace maniera::io {

enum class Site : bool { lichess, chess_com };

struct Fetched {
  /// In the file, and how many of them are new.
  Index games, added;
};

/// Writes PGN to `out`. If that holds an earlier download, finished or not, this goes on from
/// there. After a failure the games that came are kept, and the error says so.
inline Fetched fetch_games(Site site, const std::string& name, const Path& out,
                           const FetchOptions& options = {}) {
  const std::string player = to_lower(name);
  require(!player.empty() && player.size() <= 100 &&
              player.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos,
          in_quotes(name), " is no user name, which has only letters, digits, - and _");
  const bool is_lichess = site == Site::lichess;
  const std::string own_server = is_lichess ? "https://lichess.org" : "https://api.chess.com";
  const std::string server =
      options.server.empty() ? own_server : std::string(detail::trimmed(options.server, "/"));
  detail::FetchedGames file(out, (is_lichess ? "lichess " : "chesscom ") + player);
  std::optional<Interrupts> interrupts;
  if (options.handles_signals) interrupts.emplace();
  const detail::SiteClient client(options, [&] { return file.games(); });
  const std::optional<Error> error = catch_error([&] {
    is_lichess ? detail::LichessFetch(client, server, player, file).run()
               : detail::ChessComFetch(client, server, player, file).run();
  });
  file.save();
  if (error) {
    fail(error->kind, error->what(),
         file.games() == 0
             ? ""
             : concat("; ", display(out), " is incomplete with ", count_of(file.games(), "game"),
                      ", and fetching again goes on from there"));
  }
  require(file.games() > 0, in_quotes(name), " has no games of standard chess there");
  return {file.games(), file.added()};
}

}  // namespace maniera::io
