#include <numbers>
#include <set>

#include "maniera/style/benchmark.hpp"
#include "maniera/style/corpus.hpp"
#include "support/helpers.hpp"

namespace {

constexpr MaiaConfig tiny_base{
    .channels = 4, .blocks = 2, .se_channels = 2, .value_channels = 1, .value_hidden = 1};

}  // namespace

TEST_CASE("an encoder's tower starts as its base's, seen from the other side") {
  Cpu cpu(1);
  const Weights base = Maia(cpu, tiny_base, 1).to_weights();
  Parameters<Cpu> theirs(cpu), ours(cpu);
  const ResidualTower<Cpu> of_base({theirs}, chess::maia_planes, 4, 1, 2);
  const ResidualTower<Cpu> of_encoder({ours, "moves."}, chess::style_planes, 4, 1, 2);
  theirs.load(base);
  ours.load(style::tower_of(base, {.channels = 4, .blocks = 1, .se_channels = 2}));
  // The last moves leave the castling rights and the fifty-move clock as they were.
  for (const char* moves : {"e4 d5 Ke2 h5 exd5", "h4 e5 Rh3 d5 e4 dxe4"}) {
    chess::History history, repeating;
    const chess::Game game = game_of(moves);
    history.replay(game, game.plies());
    std::vector entries(8, history[game.plies() - 1]);
    entries.back() = history[game.plies()];
    repeating.view(entries);
    chess::Planes position, move;
    chess::append_maia_planes(position, repeating);
    chess::append_style_planes(move, history, game.plies() - 1);
    Tape tape(cpu, Gradients::off);
    const auto expected =
        of_base(expand_planes(tape, position.squares, position.values, chess::maia_planes), {}).to_vector();
    const auto actual =
        of_encoder(expand_planes(tape, move.squares, move.values, chess::style_planes), {}).to_vector();
    std::vector<float> mirrored(actual.size());
    for (std::size_t i = 0; i < actual.size(); ++i) mirrored[i] = actual[(i / 4 ^ 56) * 4 + i % 4];
    CHECK((std::ranges::max(expected) > 0.1 && mismatch(mirrored, expected) < 1e-5));
  }
  CHECK_FAILS_WITH(style::tower_of(base, StyleConfig::compact()), "cannot start from");
}

TEST_CASE("a spread batch has a game of each period, both colours, and its share of the crowd") {
  std::vector<chess::Player> players = simulated_players(5, 16, 30);
  for (chess::Player& player : players) {
    for (int i = 0; i < 16; ++i) {
      player.games[i].date = 2015 - i;
      player.games[i].side = static_cast<chess::Color>(i % 2);
    }
  }
  const style::BatchSampler sampler(
      style::TrainingPlayers(players).with_crowd(players),
      {.players = 6, .games = 4, .window_starts = {0, 99}, .spreads_games = true}, 6, 1);
  std::set<Index> firsts;
  for (Index step = 0; step < 10; ++step) {
    const style::Batch batch = sampler.draw(step);
    CHECK(std::ranges::count_if(batch.players, [](int player) { return player >= 5; }) == 2);
    for (std::size_t i = 0; i < batch.windows.size(); ++i) {
      const auto& [game, first] = batch.windows[i];
      CHECK(static_cast<std::size_t>(game->date - 2000) / 4 == i % 4);
      CHECK((i % 4 == 0 || game->side != batch.windows[i - 1].game->side));
      CHECK((first == 0 || first == game->own_moves() - 3));
      firsts.insert(first);
    }
  }
  CHECK((firsts.contains(0) && firsts.contains(12)));
}

TEST_CASE(
    "a crowd leaves out whoever has a name or game of the corpus, and players with few games keep none "
    "back") {
  const std::vector<chess::Player> all = simulated_players(14, 10, 12);
  style::Corpus corpus({all.begin(), all.begin() + 10}, {.unreserved_games = 8}, 2, 0);
  CHECK(corpus.training_sample()[0].games.size() == 8);
  std::vector<chess::Player> crowd(all.begin() + 10, all.end());
  crowd[1].games.push_back(all[4].games[3]);
  crowd[3].name = all[2].name;
  const Index before = corpus.training_players().count;
  corpus.add_crowd(crowd, 2);
  CHECK((corpus.training_players().count == before + 2 &&
         corpus.training_players().name(before + 1) == all[12].name));
}

TEST_CASE("the evidence of choices is that of Polya's urn") {
  // Having seen the moves 1 and 2, the urn gives 2 the chance (1.5 p + 1) / 3.5, and then 3 one of 1.5 q
  // / 4.5.
  const std::vector<style::ChoiceCount> known{{5, 9, 4}, {7, 1, 1}, {7, 2, 1}},
      asked{{6, 9, 4}, {7, 2, 1}, {7, 3, 1}};
  const double p = 0.1007, ratio = (1.5 * p + 1) / 3.5 / p * (2.5 / 4.5);
  const double evidence = style::evidence_of_choices(asked, std::vector{0.5F, 0.1F, 0.2F}, known);
  CHECK(std::abs(evidence - std::log(0.9 * ratio + 0.1)) < 1e-6);
  CHECK(std::abs(evidence - style::evidence_of_choices(known, std::vector{0.5F, 0.3F, 0.1F}, asked)) < 1e-6);
  const std::vector<style::ChoiceCount> always{{7, 1, 60'000}}, never{{7, 2, 60'000}};
  CHECK(std::abs(style::evidence_of_choices(always, std::vector{0.5F}, never) - std::log(0.1)) < 1e-6);
}

TEST_CASE("surprises average to nothing over a base's own choices, and nothing before move k reaches them") {
  Cpu cpu(1);
  const Maia base(cpu, tiny_base, 2);
  style::Observer observe(base);
  const auto described = [&](const chess::PlayedGame& game, Index k) {
    return observe(std::array{&game}, k);
  };
  const chess::Game opening = game_of("e4 d5 Nf3 Nc6");
  chess::History history;
  history.replay(opening, 4);
  std::vector<float> mean(style::surprise_count), sizes = mean;
  for (const MoveProbability& option : predict(base, chess::History(history.board())).policy) {
    chess::PlayedGame game;
    game.setup = std::make_shared<chess::Board>(history.board());
    game.moves = {option.move};
    const style::Descriptions one = described(game, 0);
    add_to(mean, one.setup[0], static_cast<float>(option.probability()));
    add_to(sizes, one.setup[0]);
    CHECK(std::abs(one.choices[0][0].probability - option.probability()) < 1e-6);
  }
  CHECK((dot(mean, mean) < 1e-10 && dot(sizes, sizes) > 1e-3));

  const auto later = [&](const std::string& moves) {
    const style::Descriptions one =
        described({game_of(moves + " e4 e5 Bc4 Bc5 Qh5 Nf6 Qxf7#"), chess::white}, 5);
    CHECK((one.play.count() == 1 && std::ssize(one.play.values) == style::play_count));
    return std::tuple(one.play.values, one.setup.values, one.patterns);
  };
  CHECK((later("a3 a6 b3 b6 c3 c6 h3 h6 a4 a5") == later("h3 h6 c3 c6 a3 a6 a4 a5 b3 b6")));
}

TEST_CASE("a background finds the traits that were planted, and weighs them as Gaussians") {
  Cpu host(1);
  style::BackgroundFit fit(host, 6);
  Random random(3);
  for (int player = 0; player < 400; ++player) {
    Rows games(0, 6);
    games.values = normal_values<float>(120, player);
    const auto trait = static_cast<float>(0.5 * random.normal());
    for (Index game = 0; game < 20; ++game) {
      games[game][1] *= 30;
      games[game][4] += 7 + trait;
    }
    fit.add_player(games);
  }
  const style::Background found = fit.fit();
  CHECK((std::abs(found.mean[4] - 7) < 0.1 && std::abs(found.nuisances[0][1]) > 0.6));
  const auto strongest = std::ranges::max_element(found.variances) - found.variances.begin();
  CHECK((std::abs(found.traits[strongest][4]) > 0.95 && std::abs(found.variances[strongest] - 0.25) < 0.05));

  style::Background one{{0}, {}, Rows(1, 1), {1}, {2}};
  const auto density = [](double x, double variance) {
    return -(x * x / variance + std::log(2 * std::numbers::pi * variance)) / 2;
  };
  // The means of 4 and of 10 games have the variances 2.25 and 2.1, and the covariance 1.8.
  const double expected = density(-0.5 - 1.8 / 2.25, 2.1 - 1.8 * 1.8 / 2.25) - density(-0.5, 2.1);
  CHECK(std::abs(one.evidence_of_traits(std::array{1.F}, 4, std::array{-0.5F}, 10) - expected) < 1e-6);
  CHECK(one.evidence_of_traits(std::array{50.F}, 4, std::array{50.F}, 10) < 1.5);
}

TEST_CASE("a gallery keeps choices through removal and its file") {
  const TemporaryFolder folder;
  style::Gallery gallery("encoder", 0, 1);
  for (const std::uint16_t move : {1, 2, 3})
    gallery.add("a", {.games = 3, .dense = {1}, .patterns = {}, .choices = {{70'000, move, 3}}});
  gallery.remove_if([](Index player) { return player == 1; });
  gallery.save(folder.path / "g");
  const style::Gallery loaded = style::Gallery::load(folder.path / "g");
  CHECK((loaded.size() == 2 && loaded.choices(1).size() == 1 &&
         loaded.choices(1)[0].key() == (70'000ULL << 16 | 3)));
}

TEST_CASE("the equal-error rate of two Gaussians is their overlap") {
  std::vector<double> same = normal_values<double>(5000, 1);
  for (double& score : same) score += 2;
  CHECK(std::abs(style::equal_error_rate(same, normal_values<double>(5000, 2)) - 0.1587) < 0.01);
  CHECK(style::equal_error_rate({3, 4}, {1, 2}) == 0);
}
