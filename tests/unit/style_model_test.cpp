#include <set>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/style/embed.hpp"
#include "maniera/style/trainer.hpp"
#include "support/models.hpp"

namespace {

constexpr StyleConfig tiny_encoder{.channels = 3,
                                   .blocks = 1,
                                   .se_channels = 2,
                                   .move_channels = 4,
                                   .width = 6,
                                   .layers = 1,
                                   .heads = 2,
                                   .head_width = 2,
                                   .mlp_width = 5,
                                   .embedding = 4,
                                   .window = 6,
                                   .stride = 3};

template <Backend B>
void check_against_pytorch(B& device, Weights fixture, bool recompute, double tolerance) {
  std::vector<chess::Player> players(3);
  for (Index number = 0; const std::string_view moves : split(fixture.text("games"), ",")) {
    players[number / 2].games.push_back({game_of(moves), static_cast<chess::Color>(number % 2)});
    ++number;
  }
  style::Batch batch{{0, 1, 2}, {}};
  MoveWindows windows;
  for (const chess::Player& player : players) {
    for (const chess::PlayedGame& game : player.games) {
      batch.windows.push_back({std::make_shared<chess::PlayedGame>(game), 2});
      windows.add(game, 2, 5);
    }
  }
  style::Trainer trainer(device, StyleConfig::of(fixture),
                         {.players = 3, .games = 2, .mixed_groups = false, .recompute = recompute}, players,
                         0);
  fixture.tensors.merge(
      trainer.parameters().to_weights().tensors);  // The running statistics, which are unused.
  trainer.parameters().load(fixture);

  Tape tape(device);
  const std::vector groups{0, windows.offsets[2], windows.offsets[4], windows.offsets[6]};
  CHECK(mismatch(trainer.network()(tape, windows, {make_segments(tape, groups)}).to_vector(),
                 fixture.tensors["vectors"].values) < 2e-5);
  trainer.backward(batch);
  CHECK(std::abs(trainer.take_loss() - fixture.tensors["loss"].values[0]) < 1e-4);
  for (const Parameter<B>& p : trainer.parameters().entries()) {
    if (p.role == Role::statistic) continue;
    INFO(p.name);
    const std::vector<float>& expected = fixture.tensor("gradient." + p.name, p.tensor.shape).values;
    CHECK(mismatch(tape.download(p.gradient, p.tensor.size()), expected) < tolerance);
  }
}

}  // namespace

TEST_CASE("a tiny encoder's vectors, loss and gradients match PyTorch's, recomputed or not") {
  Ref<double> exact;
  Cpu device(2);
  for (const std::string variant : {"paper", "flat", "dense"}) {
    const Weights fixture = io::load_safetensors(FIXTURES "/style_" + variant + ".safetensors");
    for (const bool recompute : {false, true}) {
      INFO(variant << (recompute ? ", recomputed" : ""));
      check_against_pytorch(exact, fixture, recompute, 1e-6);
      check_against_pytorch(device, fixture, recompute, 1e-4);
    }
  }
}

TEST_CASE("the paper's network has the paper's size") {
  Cpu device(1);
  Parameters parameters(device);
  const StyleNetwork<Cpu> network({parameters}, StyleConfig::paper());
  const Ge2eLoss<Cpu> loss({parameters});
  CHECK(parameters.trainable_count() == 77'146'930);
}

TEST_CASE("recomputing by groups gives the whole batch's steps, running statistics included") {
  Ref<double> device;
  const std::vector<chess::Player> players = simulated_players(5, 4, 24);
  const auto trained = [&](style::Recipe recipe, bool recompute) {
    recipe.recompute = recompute;
    style::Trainer trainer(device, tiny_encoder, recipe, players, 1);
    for (int step = 0; step < 3; ++step) trainer.step();
    return all_values(trainer.parameters().to_weights());
  };
  for (const auto loss : {style::Recipe::ge2e, style::Recipe::player_vectors}) {
    style::Recipe recipe{
        .players = 5, .games = 2, .loss = loss, .opening_weight = 1, .norm_players = 2, .rate = 0.1};
    const std::vector<float> whole = trained(recipe, false);
    CHECK(mismatch(trained(recipe, true), whole) < 1e-7);
    recipe.norm_players = 1;
    CHECK(mismatch(trained(recipe, true), whole) > 1e-4);
  }
}

TEST_CASE("batch norm's groups mix the players, and the loss still gets each player's own vectors") {
  Ref<double> device;
  const std::vector<chess::Player> players = simulated_players(3, 4, 24);
  style::Trainer trainer(device, tiny_encoder, {.players = 3, .games = 3}, players, 1);
  const style::Batch batch = trainer.sampler().draw(0);
  trainer.backward(batch);

  Tape tape(device);
  std::vector<double> by_player(36);
  for (Index game = 0; game < 3; ++game) {
    MoveWindows group;
    for (Index i = game; i < 9; i += 3) group.add(*batch.windows[i].game, batch.windows[i].first, 6);
    const auto vectors =
        trainer.network()(tape, group, {Segments::uniform(group.moves(), group.moves())}).to_vector();
    for (Index player = 0; player < 3; ++player)
      std::copy_n(&vectors[4 * player], 4, &by_player[4 * (3 * player + game)]);
  }
  Parameters parameters(device);
  Ge2eLoss<Ref<double>> loss({parameters});
  parameters.initialise(0);
  CHECK(std::abs(trainer.take_loss() - loss(tape.input({3, 3, 4}, by_player)).item()) < 1e-12);
}

TEST_CASE("collapsed vectors give a GE2E loss of ln(players)") {
  Cpu device(1);
  Parameters parameters(device);
  Ge2eLoss<Cpu> loss({parameters});
  parameters.initialise(0);
  Tape tape(device);
  CHECK(parameters.to_weights().tensors["scale_and_offset"].values == std::vector<float>{10, -5});
  CHECK(std::abs(loss(tape.input({40, 20, 4}, std::vector<float>(3200, 0.5))).item() - std::log(40)) < 1e-5);
}

TEST_CASE("a batch has distinct players and games, and its windows exist") {
  std::vector<chess::Player> players = simulated_players(6, 5, 30);
  for (chess::Player& player : players) player.games[0].moves.resize(3);
  for (const std::vector<Index>& starts : {std::vector<Index>{}, {0, 4, 99}}) {
    const style::BatchSampler sampler(players, {.players = 4, .games = 3, .window_starts = starts}, 6, 1);
    std::set<Index> firsts;
    for (Index step = 0; step < 20; ++step) {
      const style::Batch batch = sampler.draw(step);
      std::set<const chess::PlayedGame*> games;
      for (const auto& [game, first] : batch.windows) {
        if (first < game->own_moves()) games.insert(game.get());
        firsts.insert(first);
      }
      CHECK((games.size() == 12 && std::set(batch.players.begin(), batch.players.end()).size() == 4));
    }
    CHECK(firsts ==
          (starts.empty() ? std::set<Index>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9} : std::set<Index>{0, 4, 14}));
  }
}

TEST_CASE("a game's vector is the mean of its windows, whatever else is in the batch") {
  Cpu device(2);
  Parameters parameters(device);
  const StyleNetwork<Cpu> network({parameters}, tiny_encoder);
  parameters.initialise(1);
  const auto games = simulated_games(40, 30, 0);
  const Rows vectors =
      style::Embedder(device, network, tiny_encoder)(style::usable_games(games, 2, 40, 0), 2);
  REQUIRE(vectors.count() == 40);
  Tape tape(device);
  for (const Index number : {0, 12, 39}) {
    std::vector<float> sum(4);
    for (const Index first : {2, 5, 8, 11}) {
      MoveWindows alone;
      alone.add(games[number], first, 6);
      add_to(sum, network(tape, alone).to_vector());
    }
    normalise(sum);
    CHECK(mismatch(vectors[number], sum) < 1e-5);
  }
}
