// maniera fetch: a player's games from Lichess or Chess.com.
#include "maniera/io/fetch.hpp"

#include "options.hpp"

namespace cli {
namespace {

struct FetchCommand : io::FetchOptions {
  std::string site, name, out;
  bool json = false;

  void declare(CLI::App& app) {
    add_word(app, "SITE", site, {"lichess", "chesscom"}, "Where the games are")->required();
    app.add_option("NAME", name, "The player's user name there")->required();
    app.add_option("--out", out, "The PGN file to make, or to bring up to date (default: NAME-SITE.pgn)");
    app.add_option("--contact", contact,
                   "Your e-mail address or user name, which Chess.com asks programs to send");
    add_number<Index>(app, "--retries", retries, 0, 100, "How often to try again after a failure");
    app.add_option("--server", server, "An address to ask in place of the site's")
        ->envname("MANIERA_FETCH_URL");
    add_json_flag(app, json);
  }

  void run() {
    if (out.empty()) out = concat(to_lower(name), '-', site, ".pgn");
    if (out == "-") throw CLI::ValidationError("--out", "it must be a file, so that a download can go on");
    Index told = 0;
    listeners = {[&](const Progress& now) {
                   if (now.done >= told + 500) print_note(count_of(told = now.done, "game") + " so far");
                 },
                 print_note};
    handles_signals = true;
    const io::Fetched fetched =
        io::fetch_games(site == "lichess" ? io::Site::lichess : io::Site::chess_com, name, out, *this);
    if (json) return print_json({{"out", out}, {"games", fetched.games}, {"added", fetched.added}});
    std::cout << io::display(out) << " holds " << count_of(fetched.games, "game") << ", " << fetched.added
              << " of them new\n";
  }
};

}  // namespace

void add_fetch(CLI::App& app) {
  add_command<FetchCommand>(app, "fetch", "Download a player's games from Lichess or Chess.com");
}

}  // namespace cli
