#include <set>

#include "maniera/backend/cpu.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/io/file.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/evaluator.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/maia/gain.hpp"
#include "maniera/maia/game_session.hpp"
#include "maniera/search/puct.hpp"
#include "support/allocations.hpp"
#include "support/models.hpp"

namespace {

constexpr MaiaConfig tiny_maia{
    .channels = 5, .blocks = 2, .se_channels = 3, .value_channels = 2, .value_hidden = 7};

template <Backend B>
std::vector<float> after_paper_steps(B& device) {
  Maia model(device, tiny_maia, 1);
  finetune(model, simulated_games(6, 30, 1),
           FinetuneRecipe::paper({.steps = 3, .batch_size = 70, .rate = 0.02}), 2);
  return all_values(model.to_weights());
}

}  // namespace

TEST_CASE("the official configuration has the official size") {
  Cpu device(1);
  Maia model(device, MaiaConfig{}, 0);
  CHECK(all_values(model.to_weights()).size() == 868'355);
}

TEST_CASE("Maia's whole gradient matches finite differences") {
  Ref<double> device;
  Maia model(device, tiny_maia, 1);
  const auto games = simulated_games(2, 20, 1);
  MaiaBatch batch;
  PositionSampler(games, 0)(batch, 0, 4);
  for (const NormMode& mode : {NormMode{}, NormMode{Segments::uniform(4, 2), 0}}) {
    CHECK(parameter_gradient_error(model.parameters(), [&](Tape<Ref<double>>& tape) {
            return cross_entropy(model(tape, batch.planes, mode).policy, batch.moves, batch.legal);
          }) < 1e-6);
  }
}

TEST_CASE("the value loss trains the value head alone") {
  Cpu device(1);
  Maia model(device, tiny_maia, 1);
  const auto games = simulated_games(2, 20, 1);
  MaiaBatch batch;
  PositionSampler(games, 0)(batch, 0, 4);
  Tape tape(device);
  tape.backward(cross_entropy(model(tape, batch.planes).value, std::vector{0, 1, 2, 0}));
  for (const Parameter<Cpu>& p : model.parameters().entries()) {
    INFO(p.name);
    const bool moved = std::any_of(p.gradient, p.gradient + p.tensor.size(), [](float g) { return g != 0; });
    CHECK(moved == (p.name.starts_with("value.") && p.role != Role::statistic));
  }
}

TEST_CASE("training on cpu tracks ref, and repeats bit for bit") {
  Ref<double> exact;
  Cpu device(2);
  const std::vector<float> values = after_paper_steps(device);
  CHECK(mismatch(values, after_paper_steps(exact)) < 1e-4);
  CHECK(mismatch(values, all_values(Maia(device, tiny_maia, 1).to_weights())) > 1e-2);
  CHECK((values == after_paper_steps(device)));
}

TEST_CASE("a steady training step allocates nothing") {
  Cpu device(2);
  Maia model(device, {.channels = 16, .blocks = 1}, 1);
  const auto games = simulated_games(4, 16, 1);
  Finetuner run(model, games, FinetuneRecipe::paper({.batch_size = 128}), 0);
  const Index at_start = allocation_count();
  run.step();
  const Index after_first = allocation_count();
  run.step();
  const Index after_second = allocation_count();
  CHECK(after_first > at_start);
  CHECK(after_second == after_first);
}

TEST_CASE("fine-tuning learns a simulated player's habit, on games it has not seen") {
  Cpu device(2);
  Maia model(device, {.channels = 16, .blocks = 1, .value_channels = 2, .value_hidden = 4}, 1);
  const auto train = simulated_games(300, 30, 7);
  const auto test = simulated_games(30, 30, 7, 1000);
  const auto before = evaluate_games(model, test);
  finetune(model, train, FinetuneRecipe::one_pass(train, {.steps = 200, .batch_size = 32, .rate = 0.01}), 0);
  const auto after = evaluate_games(model, test);
  CHECK(total(after).positions == 300);
  CHECK(accuracy_gain(before, after).gain > 0.2);
  CHECK(total(after).nll() < total(before).nll() - 0.5);
}

TEST_CASE("the gain's standard error is taken over games") {
  const std::vector<MoveMatching> before{{10, 5}, {10, 5}, {0, 0}};
  const std::vector<MoveMatching> after{{10, 6}, {10, 8}, {0, 0}};
  CHECK(std::abs(accuracy_gain(before, after).gain - 0.2) < 1e-12);
  CHECK(std::abs(accuracy_gain(before, after).standard_error - 0.1) < 1e-12);
}

TEST_CASE("the bootstrap over games agrees with the standard error") {
  Random random(0);
  std::vector<MoveMatching> before(400, {20, 10, -30});
  std::vector<MoveMatching> after = before;
  for (MoveMatching& game : after) game.matches += random.below(5) - 1;
  const Gain gain = gain_over_games(before, after);
  const AccuracyGain normal = accuracy_gain(before, after);
  CHECK(std::abs(gain.accuracy.low - (normal.gain - 1.96 * normal.standard_error)) < 5e-4);
  CHECK(std::abs(gain.accuracy.high - (normal.gain + 1.96 * normal.standard_error)) < 5e-4);
  CHECK((gain.nll.low == 0 && gain.nll.high == 0));
}

TEST_CASE("a position is unseen unless a training game reached it, by whatever moves") {
  Cpu device(1);
  const std::vector<chess::PlayedGame> train{{game_of("Nf3 d5 d4 e6 c4"), chess::white}};
  const std::vector<chess::PlayedGame> test{{game_of("d4 e6 Nf3 d5 e3 a6 a3"), chess::white}};
  const TestScores scores = TestSet(test, train, 2)(Maia(device, tiny_maia, 1));
  CHECK(std::vector{scores.with_openings[0].positions, scores.from_min_ply[0].positions,
                    scores.unseen[0].positions} == std::vector<Index>{4, 3, 2});
}

TEST_CASE("fused blocks train as the unfused ones of ref do, with weights that change each step") {
  const auto trained = [](auto&& device) {
    Maia model(device,
               {.channels = 16, .blocks = 1, .se_channels = 3, .value_channels = 2, .value_hidden = 4}, 1);
    finetune(model, simulated_games(6, 30, 1),
             FinetuneRecipe::paper({.steps = 4, .batch_size = 7, .rate = 0.02}), 2);
    return all_values(model.to_weights());
  };
  CHECK(mismatch(trained(Cpu(2)), trained(Ref<double>())) < 1e-4);
}

TEST_CASE("the split depends on the seed and the moves alone") {
  const auto games = simulated_games(2000, 8, 0);
  const Split split = split_games(games, 0);
  CHECK(std::abs(std::ssize(split.test) - 200) < 50);
  CHECK(std::abs(std::ssize(split.validation) - 200) < 50);
  std::vector<chess::PlayedGame> other_side = split.test;
  for (chess::PlayedGame& game : other_side) game.side = opponent(game.side);
  CHECK(split_games(other_side, 0).test.size() == split.test.size());
  CHECK(split_games(other_side, 1).test.size() < split.test.size() / 4);
}

TEST_CASE("a pass samples each of the player's positions once, however it is cut into batches") {
  const std::vector<chess::PlayedGame> games{{game_of("e4 e5 Nf3 Nc6 Bb5"), chess::white},
                                             {game_of("d4 f5 c4"), chess::black}};
  PositionSampler sampler(games, 3);
  MaiaBatch whole;
  MaiaBatch part;
  sampler(whole, 0, 8);
  sampler(part, 5, 3);
  CHECK(std::equal(part.moves.begin(), part.moves.end(), whole.moves.begin() + 5));
  CHECK(std::set(whole.moves.begin(), whole.moves.begin() + 4).size() == 4);
  CHECK(std::is_permutation(whole.moves.begin(), whole.moves.begin() + 4, whole.moves.begin() + 4));
}

TEST_CASE("kept positions give the batches that replaying gives, and a view can be played on") {
  const auto games = simulated_games(5, 150, 3);
  PositionSampler replaying(games, 1), keeping(games, 1);
  keeping.keep_positions();
  MaiaBatch expected, actual;
  replaying(expected, 0, replaying.positions());
  keeping(actual, 0, keeping.positions());
  CHECK((actual.planes.squares == expected.planes.squares && actual.planes.values == expected.planes.values &&
         actual.legal == expected.legal));

  chess::History whole, part;
  whole.replay(games[0], 9);
  part.view(whole.entries().first(5));
  part.play(games[0].moves[4]);
  CHECK((part.plies() == 5 && part.board().same_position(whole[5].board) && whole.plies() == 9));
}

TEST_CASE("results are labelled for the side to move") {
  MaiaBatch batch;
  chess::History history;
  for (const chess::Move move : game_of("e4 e5").moves) {
    batch.add(history, move, chess::Result::black_wins);
    batch.add(history, move, chess::Result::unknown);
    history.play(move);
  }
  CHECK(batch.results == std::vector{2, -1, 0, -1});
}

TEST_CASE("after its largest pass a predictor allocates nothing, whatever the positions") {
  InferenceCpu device;
  const Maia model(device, {.channels = 16, .blocks = 1}, 1);
  std::vector<chess::History> positions(60);
  for (Index i = 0; i < 60; ++i) positions[i].replay(simulated_game(i, i), simulated_game(i, i).plies());
  Predictor predictor(model);
  GameSession session(model);
  const Index at_start = allocation_count();
  for (int i = 0; i < 8; ++i) predictor.add(positions[0]);
  predictor.answer();
  session.play(session.choose());
  const Index warm = allocation_count();
  Index answers = 0;
  for (const chess::History& position : positions) {
    predictor.add(position);
    if (predictor.pending() > position.plies() % 8) answers += std::ssize(predictor.answer());
  }
  answers += std::ssize(predictor.answer());
  predictor(positions.back());
  session.choose();
  const Index at_end = allocation_count();
  CHECK(answers == 60);
  CHECK(warm > at_start);
  CHECK(at_end == warm);
}

#if defined(__linux__)
TEST_CASE("inference starts no thread unless asked") {
  const auto threads_started = [](auto... count) {
    const std::vector<io::Path> before = io::list_folder("/proc/self/task");
    Cpu device(count...);
    predict(Maia(device, tiny_maia, 1), chess::History());
    std::vector<io::Path> after = io::list_folder("/proc/self/task");
    std::erase_if(after, [&](const io::Path& thread) { return std::ranges::count(before, thread) > 0; });
    return after.size();
  };
  CHECK(threads_started() == 0);
  CHECK(threads_started(3) == 2);
}
#endif

TEST_CASE("threads share a model, on its device or on their own") {
  Cpu shared;
  const Maia model(shared, {.channels = 16, .blocks = 2}, 1);
  const auto play = [&](Cpu& device, std::uint64_t seed) {
    GameSession game(model, device, {.seed = seed});
    std::vector<double> wins;
    for (; wins.size() < 60 && !game.predict().policy.empty(); game.play(game.choose()))
      wins.push_back(game.predict().wdl[0]);
    return wins;
  };
  std::array<Cpu, 2> own;
  const std::array devices{&shared, &shared, &shared, &own[0], &own[1]};
  std::array<std::vector<double>, devices.size()> results;
  ThreadPool(devices.size()).split(devices.size(), [&](Share share) {
    results[share.thread] = play(*devices[share.thread], share.thread);
  });
  for (std::size_t i = 0; i < results.size(); ++i) CHECK((results[i] == play(shared, i)));
}

TEST_CASE("an InferenceCpu says that it cannot train") {
  InferenceCpu device;
  Tape tape(device);
  CHECK_FAILS_WITH(tape.backward(relu(tape.variable({1}, {1}))), "train on a Cpu");
}

TEST_CASE("a session takes moves back, and refuses bad ones unchanged") {
  Cpu device;
  const Maia model(device, tiny_maia, 1);
  GameSession game(model, {.seed = 3});
  CHECK_FAILS_WITH(game.undo(), "no move to take back");
  game.play("f3");
  const chess::Move reply = game.choose();
  const double win = game.predict().wdl[0];
  CHECK_FAILS_WITH(game.play("e4"), "illegal move 'e4'");
  CHECK_FAILS_WITH(game.play(game.moves()[0]), "illegal move 'f2f3'");
  for (const char* move : {"e7e5", "g4", "Qh4#"}) game.play(move);
  CHECK(game.ending() == chess::Ending::checkmate);
  CHECK_FAILS_WITH(game.choose(), "no legal move");
  for (int i = 0; i < 3; ++i) game.undo();
  CHECK(game.moves().size() == 1);
  CHECK(game.choose() == reply);
  CHECK(game.predict().wdl[0] == win);
  CHECK(chess::to_uci(GameSession(model, {.fen = "k7/8/8/8/8/8/1q6/K7 w - - 0 1"}).choose()) == "a1b2");
}

TEST_CASE("moves are drawn in proportion to a power of their probability") {
  const std::vector<MoveProbability> policy{{{}, std::log(0.6)}, {{}, std::log(0.3)}, {{}, std::log(0.1)}};
  Random random(0);
  for (const auto& [temperature, expected] : std::map<double, std::vector<double>>{
           {0, {1, 0, 0}}, {0.5, {36. / 46, 9. / 46, 1. / 46}}, {1, {0.6, 0.3, 0.1}}}) {
    std::vector<double> shares(3);
    for (int i = 0; i < 20'000; ++i) shares[draw_move(policy, temperature, random)] += 1. / 20'000;
    for (int i = 0; i < 3; ++i) CHECK(std::abs(shares[i] - expected[i]) < 0.01);
  }
  CHECK_FAILS_WITH(draw_move(policy, -1, random), "temperature");
  CHECK_FAILS_WITH(draw_move(policy, NAN, random), "temperature");
}

TEST_CASE("a search with rollouts finds a mate that an untrained Maia does not know") {
  Cpu device;
  const Maia model(device, tiny_maia, 1);
  const chess::History history = chess::history_of_line("", "f3 e5 g4");
  const std::uint64_t seed = 1;
  search::MaiaEvaluator evaluator(model);
  search::Puct tree(search::Chess{history}, evaluator, {.rollout_weight = 0.5}, seed);
  tree.run(800);
  const chess::Move move = tree.best().move;
  CHECK(chess::to_uci(move) == "d8h4");
  CHECK(predict(model, history).policy[0].move != move);
}

TEST_CASE("a single prediction leaves the other threads asleep, so they cannot slow it") {
  for (const cpu::Precision precision :
       {cpu::Precision::fp32, cpu::Precision::automatic, cpu::Precision::int8}) {
    Cpu device(2, precision);
    const Maia model(device, MaiaConfig{}, 0);
    Predictor predictor(model);
    predictor(chess::History());
    const std::uint32_t calls = device.pool().calls();
    CHECK(calls > 0);  // They helped to prepare the weights.
    CHECK(predictor(chess::History()).policy.size() == 20);
    CHECK(device.pool().calls() == calls);
  }
}
