#include "maniera/backend/cpu.hpp"
#include "maniera/maia/fit_pace.hpp"
#include "maniera/maia/fit_tilt.hpp"
#include "maniera/maia/game_session.hpp"
#include "maniera/maia/learn_book.hpp"
#include "maniera/maia/pool.hpp"
#include "maniera/uci/pause.hpp"
#include "support/models.hpp"

namespace persona_test {

constexpr MaiaConfig tiny{
    .channels = 8, .blocks = 1, .se_channels = 2, .value_channels = 2, .value_hidden = 4};

chess::PlayedGame game_of(const char* line) {
  chess::PlayedGame game;
  game.moves = chess::moves_between(chess::History(), chess::history_of_line("", line));
  return game;
}

/// The lines, each so many times, oldest first.
std::vector<chess::PlayedGame> games_of(std::initializer_list<std::pair<int, const char*>> runs) {
  std::vector<chess::PlayedGame> games;
  for (const auto& [count, line] : runs) games.insert(games.end(), count, game_of(line));
  return games;
}

/// choose(history, legal moves, random) gives each move.
template <class Choose>
std::vector<chess::PlayedGame> played_games(Index count, Index plies, std::uint64_t seed, Choose choose) {
  std::vector<chess::PlayedGame> games(count);
  for (Random random(seed); chess::PlayedGame & game : games) {
    for (chess::History history; game.plies() < plies && !chess::legal_moves(history.board()).empty();)
      history.play(game.moves.emplace_back(choose(history, chess::legal_moves(history.board()), random)));
  }
  return games;
}

/// Of one who mostly moves this piece.
std::vector<chess::PlayedGame> fond_of(chess::Piece piece, Index count, std::uint64_t seed) {
  return played_games(
      count, 16, seed, [&](const chess::History& history, const chess::MoveList& legal, Random& random) {
        chess::Move move = legal[random.below(legal.size())];
        for (int attempt = 0; attempt < 20 && history.board().piece_at(move.from()) != piece; ++attempt)
          move = legal[random.below(legal.size())];
        return move;
      });
}

std::string habit_after(const std::vector<chess::PlayedGame>& games, const char* line) {
  const chess::Board board = chess::history_of_line("", line).board();
  const chess::Book habits = learn_habits(games);
  for (const chess::Move move : chess::legal_moves(board)) {
    if (!habits.at(board).empty() && habits.at(board)[0].move == move.code())
      return chess::to_san(board, move);
  }
  return "";
}

int lead_by_minimax(const chess::Board& board, int plies) {
  if (plies == 0) return chess::searched_lead(board, 0);
  const chess::MoveList legal = chess::legal_moves(board);
  int best = legal.empty() && !board.in_check(board.turn) ? 0 : -chess::mate_material;
  for (const chess::Move move : legal) {
    chess::Board next = board;
    next.play(move);
    best = std::max(best, -lead_by_minimax(next, plies - 1));
  }
  return best;
}

TEST_CASE("a book joins transpositions, halves old games, and does not hold whole games") {
  auto games =
      games_of({{1, "Nf3 d5 d4 e6 c4 c6 e3 f5 g3"}, {149, "a3"}, {1, "d4 d5 Nf3 e6 c4 Nf6 g3 Be7 Bg2"}});
  const chess::Book book = learn_book(games, 100);
  const auto counts = [&](const char* line) { return book.at(chess::history_of_line("", line).board()); };
  REQUIRE(counts("d4 e6 Nf3 d5").size() == 1);
  CHECK(counts("d4 e6 Nf3 d5")[0].games == 1.5F);
  CHECK(counts("d4 e6 Nf3 d5 c4 c6")[0].games == 0.5F);
  CHECK(counts("d4 e6 Nf3 d5 c4 c6 e3 f5").empty());
  CHECK(counts("d4").empty());
  // The same pieces, without the right to castle.
  CHECK(counts("d4 e6 Nf3 d5 Rg1 Ke7 Rh1 Ke8").empty());
  CHECK(learn_book(games, 2).entries().size() == 2);

  const chess::Book later = learn_book(games_of({{150, "h3"}}), 100, book);
  CHECK(later.at(chess::history_of_line("", "d4 e6 Nf3 d5").board())[0].games == 0.75F);
}

TEST_CASE("a habit is the move of most games lately") {
  CHECK(habit_after(games_of({{14, "e4 e5 d3"}}), "e4 e5").empty());
  CHECK(habit_after(games_of({{8, "e4 e5 d3"}, {7, "e4 e5 Nf3"}}), "e4 e5") == "d3");
  CHECK(habit_after(games_of({{300, "e4 e5 f4"}, {10, "e4 e5 d3"}}), "e4 e5") == "d3");
  CHECK(habit_after(games_of({{300, "e4 e5 f4"}, {8, "e4 e5 d3"}}), "e4 e5") == "f4");
  CHECK(habit_after(games_of({{20, "e4 e5 f4"}, {500, "d4"}}), "e4 e5") == "f4");
  CHECK(habit_after(games_of({{6, "e4"}, {6, "d4"}, {6, "c4"}}), "").empty());
}

TEST_CASE("a habit is played whatever the network and the book say, and no score rests on it") {
  Cpu cpu(1);
  Weights weights = Maia(cpu, tiny, 1).to_weights();
  weights.metadata[persona::book_counts] = learn_book(games_of({{90, "e4"}}), 100).text();
  const auto games = games_of({{15, "b3"}});
  const MoveMatching without = total(evaluate_games(Maia(cpu, weights), games, 0));
  weights.metadata[persona::book_habits] = learn_habits(games).text();
  const Maia model(cpu, Maia(cpu, weights).to_weights());
  CHECK(chess::to_uci(GameSession(model, {.temperature = 0}).choose()) == "b2b3");
  CHECK(std::abs(predict(model, chess::History()).policy[0].probability() - 0.51) < 1e-3);
  CHECK(total(evaluate_games(model, games, 0)).log_likelihood == without.log_likelihood);
}

TEST_CASE("the material search sees tactics, and its pruning changes nothing") {
  const auto lead = [](const char* fen, int plies) {
    return chess::searched_lead(chess::history_of_line(fen, "").board(), plies);
  };
  CHECK(lead("4k3/8/2p5/3p4/8/8/8/3QK3 w - - 0 1", 0) == 700);
  CHECK(lead("r3k3/8/8/3N4/8/8/8/4K3 w - - 0 1", 0) == -200);
  CHECK(lead("r3k3/8/8/3N4/8/8/8/4K3 w - - 0 1", 1) == 300);
  CHECK(lead("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1", 1) == chess::mate_material);
  CHECK(lead("7k/5Q2/8/8/8/8/8/4K3 b - - 0 1", 1) == 0);
  for (const chess::PlayedGame& game : fond_of(chess::pawn, 8, 1)) {
    chess::History history;
    history.replay(game, game.plies());
    CHECK(chess::searched_lead(history.board(), 2) == lead_by_minimax(history.board(), 2));
  }
}

TEST_CASE("the fit of a tilt finds the strength that a player was given") {
  Cpu cpu(1);
  const Weights plain = Maia(cpu, tiny, 1).to_weights();
  for (const double strength : {0.0, 0.8}) {
    Weights tilted = plain;
    SearchTilt{1, strength}.write_to(tilted.metadata);
    const Maia player(cpu, tilted);
    Predictor predictor(player);
    const auto games =
        played_games(50, 40, 2, [&](const chess::History& history, const chess::MoveList&, Random& random) {
          const std::vector<MoveProbability>& policy = predictor(history).policy;
          return policy[draw_move(policy, 1, random)].move;
        });
    CHECK(std::abs(fit_tilt(Maia(cpu, plain), games, 1, 0).strength - strength) < 0.12);
  }
}

TEST_CASE("a pace learns what a player's time depends on, and draws as widely") {
  Cpu cpu(1);
  const Maia model(cpu, tiny, 1);
  // A quiet move takes 2 s and a capture 20, give or take; the clocks cannot tell them apart.
  auto games =
      played_games(60, 60, 3, [](const chess::History&, const chess::MoveList& legal, Random& random) {
        return legal[random.below(legal.size())];
      });
  for (Random random(4); chess::PlayedGame & game : games) {
    game.time_control = "900+5";
    std::array left{900.0, 900.0};
    for (chess::Board board; const chess::Move move : game.moves) {
      left[board.turn] += 5 - (board.captured_by(move) != 0 ? 20 : 2) * std::exp(0.3 * random.normal());
      game.clocks.push_back(static_cast<float>(left[board.turn]));
      board.play(move);
    }
  }
  games[0].clocks[10] = NAN;
  games[1].time_control = "1/86400";
  const auto train = timed_moves(model, std::span(games).first(40), 200),
             test = timed_moves(model, std::span(games).last(20), 200);
  Weights stored;
  fit_pace(train, Pace::of({})).write_to(stored.metadata);
  const Pace pace = Pace::of(stored);
  const PaceScore score = test_pace(pace, train, test);
  CHECK((score.correlation > 0.85 && score.of_clock_alone < 0.3));
  for (const double share : {0.1, 0.5, 0.9}) {
    const auto under = std::ranges::count_if(test, [&](const TimedMove& move) {
      return move.log_time < Pace::log_time(pace.seconds(move.cues, share));
    });
    CHECK(std::abs(static_cast<double>(under) / static_cast<double>(test.size()) - share) < 0.07);
  }
}

TEST_CASE("the slowest pace never loses on time") {
  Cpu cpu(1);
  const Maia model(cpu, tiny, 1);
  Random random(5);
  const chess::MoveList legal = chess::legal_moves({});
  const play::Decision decision =
      play::decide(predict(model, chess::History()), {legal.begin(), legal.end()}, 0, random);
  Pace pace = Pace::of({});
  pace.mean[0] = 1000;
  for (const auto& [start, increment] :
       {std::pair{60'000.0, 0.0}, {1000.0, 1000.0}, {5'400'000.0, 30'000.0}, {15'000.0, 50.0}}) {
    // A move takes a third of the overhead that is allowed for.
    double left = start;
    for (int move = 0; move < 120; ++move) {
      const play::TimeLimits time{left, increment, 0, std::nullopt};
      left -= static_cast<double>(play::paced_pause(pace, time, 100, {}, decision, random).count()) + 33;
      REQUIRE(left > 0);
      left += increment;
    }
    CHECK(play::paced_pause(pace, {start, increment, 0, std::nullopt}, 100, {}, decision, random).count() >
          0);
  }
}

TEST_CASE("an adapter's steps follow its slope, and leave the network as merging it would") {
  using Exact = Ref<double>;
  Exact device;
  const Weights base = Maia(device, tiny, 1).to_weights();
  const Index size = AdapterLayout(base).numbers(2);
  Weights player;
  player.tensors[adapter::own] = {{1, size}, normal_values<float>(size, 6)};
  for (float& value : player.tensors[adapter::own].values) value /= 20;
  const auto games = fond_of(chess::knight, 1, 7);
  const Weights start = apply_adapter(base, player);
  Maia model(device, start);
  const PolicyRecipe recipe{
      .steps = 1,
      .batch_size = 8,
      .optimizer = {.method = OptimizerOptions::sgd, .rate = constant_rate(1e-3), .momentum = 0},
      .mask_illegal_moves = true};
  auto plan = adapter_plan<Exact>(start);
  plan.rates[adapter::own] = 1;
  AdapterTrainer<Exact, Maia<Exact>> trainer(model, PositionSampler(games, 0), recipe, plan);
  trainer.step();
  const Weights stepped = trainer.optimizer().numbers();
  CHECK(mismatch(all_values(model.to_weights()),
                 all_values(apply_adapter(base, stepped).without(adapter::all))) < 1e-6);

  // A step of -rate x slope lowers the loss by its squared length over the rate.
  double squares = 0;
  for (Index i = 0; i < size; ++i)
    squares +=
        std::pow(stepped.tensors.at(adapter::own).values[i] - player.tensors[adapter::own].values[i], 2);
  const auto loss = [&](const Weights& of) {
    return total(evaluate_games(Maia(device, apply_adapter(base, of)), games, 0)).nll();
  };
  CHECK(std::abs((loss(player) - loss(stepped)) / (squares / 1e-3) - 1) < 0.03);
}

TEST_CASE("a shared base tells its players apart, and a newcomer starts from those like them") {
  Cpu cpu(1);
  std::vector<chess::Player> players(4);
  for (std::uint64_t i = 0; i < 4; ++i)
    players[i].games = fond_of(i % 2 == 0 ? chess::knight : chess::pawn, 20, i);
  const Weights shared = pool(cpu, Maia(cpu, tiny, 1).to_weights(), players,
                              {.directions = 4, .overrides = {.steps = 120, .batch_size = 32, .rate = 3e-3}});
  const auto known = fond_of(chess::knight, 20, 10), later = fond_of(chess::knight, 20, 11);
  const auto loss_from = [&](const std::vector<chess::PlayedGame>& games) {
    Weights player;
    player.tensors[adapter::vector] = neighbours_vector(cpu, shared, games, 0);
    return total(evaluate_games(Maia(cpu, apply_adapter(shared, player)), later, 0)).nll();
  };
  const double of_stranger = total(evaluate_games(Maia(cpu, shared), later, 0)).nll();
  CHECK(loss_from(known) < of_stranger - 0.02);
  CHECK(loss_from(fond_of(chess::pawn, 20, 12)) > of_stranger + 0.02);
}

}  // namespace persona_test
