#include "maniera/io/store_writer.hpp"

#include "support/helpers.hpp"

namespace {

std::vector<chess::Game> varied_games() {
  std::vector<chess::Game> games;
  for (Index number = 0; number < 60; ++number) {
    Random random(number);
    chess::Game game = simulated_game(number, 1 + random.below(400));
    game.players = {concat("player ", number % 7), number % 3 == 0 ? "?" : concat("PLAYER", number % 5)};
    game.ratings = {static_cast<int>(random.below(3000)), 0};
    game.date = 20'240'100 + static_cast<int>(number);
    game.time_control = "600+5";
    for (Index ply = 0; number % 2 == 0 && ply < game.plies(); ++ply) {
      game.clocks.push_back(static_cast<float>(random.below(6000)) / 10);
      game.evaluations.push_back(ply % 5 == 0 ? NAN : static_cast<float>(random.below(2000) - 1000) / 100);
    }
    games.push_back(game);
  }
  games.push_back(games[1]);
  return games;
}

void write_store(const io::Path& path, std::span<const chess::Game> games, Index min_games = 1) {
  io::StoreWriter writer(path, min_games, 16);  // Runs so short that the index is merged from many.
  for (const chess::Game& game : games) writer.add(game);
  writer.commit();
}

bool same_series(const std::vector<float>& a, const std::vector<float>& b) {
  return std::ranges::equal(a, b,
                            [](float x, float y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

}  // namespace

TEST_CASE("a store gives back every game, and finds each ply") {
  const TemporaryFolder folder;
  const std::vector<chess::Game> games = varied_games();
  write_store(folder.path / "store", games);
  const io::Store store(folder.path / "store");
  REQUIRE(store.games() == std::ssize(games));
  Index plies = 0;
  Index promotions = 0;
  for (Index number = 0; number < store.games(); ++number) {
    const chess::Game& game = games[number];
    const chess::Game stored = store.game(number);
    CHECK(std::tie(stored.moves, stored.players, stored.ratings, stored.result, stored.date,
                   stored.time_control) ==
          std::tie(game.moves, game.players, game.ratings, game.result, game.date, game.time_control));
    CHECK((same_series(stored.clocks, game.clocks) && same_series(stored.evaluations, game.evaluations)));
    CHECK(store.record(number).own_moves(chess::black) == game.plies() / 2);
    CHECK((store.locate(plies).game == number &&
           store.locate(plies + game.plies() - 1).ply == game.plies() - 1));
    plies += game.plies();
    promotions += std::ranges::count(game.moves, chess::knight, &chess::Move::promotion);
  }
  CHECK((store.plies() == plies && promotions > 0));
}

TEST_CASE("a store's index lists each player's games in order and once") {
  const TemporaryFolder folder;
  const std::vector<chess::Game> games = varied_games();
  write_store(folder.path / "store", games);
  const io::Store store(folder.path / "store");
  CHECK((store.players() == 7 && !store.find_player("?")));
  Index busy = 0;
  for (Index player = 0; player < 7; ++player) {
    const std::string key = concat("player", player);
    std::vector<io::Store::Seat> expected;
    for (Index number = 0; number < 60; ++number) {
      const bool as_white = io::name_key(games[number].players[0]) == key;
      if (as_white || io::name_key(games[number].players[1]) == key)
        expected.push_back({number, as_white ? chess::white : chess::black});
    }
    CHECK(store.seats(store.find_player(key).value()) == expected);
    busy += expected.size() >= 12 ? 1 : 0;
  }
  write_store(folder.path / "busy", games, 12);
  CHECK((io::Store(folder.path / "busy").players() == busy && busy < 7));
}

TEST_CASE("a changed byte or a cut anywhere in a store is noticed") {
  const TemporaryFolder folder;
  write_store(folder.path / "store", std::span<const chess::Game>(varied_games()).first(20));
  const std::string whole = contents(folder.path / "store");
  const auto read_all = [](const std::string& bytes) {
    const io::Store store(bytes, "store");
    for (Index player = 0; player < store.players(); ++player) std::ignore = store.name(player);
    for (Index number = 0; number < store.games(); ++number) std::ignore = store.game(number);
  };
  read_all(whole);
  for (std::size_t place = 20; place < whole.size(); place += place + 200 < whole.size() ? 701 : 7) {
    std::string bytes = whole;
    bytes[place] ^= 4;
    CHECK_FAILS_WITH(read_all(bytes), "damaged");
    CHECK_FAILS_WITH(read_all(whole.substr(0, place)), "truncated");
  }
}
