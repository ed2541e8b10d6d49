// Learns an evaluation function f from moves alone, with a loss of its own on the tape. Of a position p, the
// position q after the move played should score above r, the one after a random move; and since the sides
// swap and the move is taken to be the best, f(q) should be -f(p).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "maniera/chess/moves.hpp"
#include "maniera/models/deep_pink.hpp"
#include "maniera/optim/optimizer.hpp"
#include "maniera/tasks/progress.hpp"

namespace maniera::search {

/// Rows of f are (p, q, r). With s the sigmoid, the loss is the mean of
///   -log s(q - r) - balance (log s(p + q) + log s(-p - q)).
/// It is three numbers a row, so it is worked out on the host, for any back end.
template <Backend B>
Var<B> deep_pink_loss(const Var<B>& f, double balance) {
  using T = ScalarOf<B>;
  require(f.shape().rank() == 2 && f.shape()[1] == 3 && f.size() > 0, "deep_pink_loss: f ", f.shape(),
          " is not rows of three");
  const auto log_s = [](double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))); };
  const auto s = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto rows = static_cast<double>(f.shape()[0]);
  const std::vector<T> scores = f.to_vector();
  std::vector<T> slopes;
  double total = 0;
  for (Index row = 0; row < f.size(); row += 3) {
    const double lead = scores[row + 1] - scores[row + 2];
    const double gap = scores[row] + scores[row + 1];
    total -= log_s(lead) + balance * (log_s(gap) + log_s(-gap));
    const double by_lead = -s(-lead);
    const double by_gap = balance * (2 * s(gap) - 1);
    for (const double slope : {by_gap, by_gap + by_lead, -by_lead})
      slopes.push_back(static_cast<T>(slope / rows));
  }

  Tape<B>& tape = f.tape();
  const Var<B> loss = tape.result({}, f);
  const auto mean = static_cast<T>(total / rows);
  tape.device().upload(loss.data(), &mean, 1);
  const T* gradient = tape.upload(slopes);
  loss.on_backward([=](const T* dy) { f.tape().accumulate(f, gradient, f.tape().download(dy, 1)[0]); });
  return loss;
}

struct DeepPinkRecipe {
  Index steps = 8000;
  Index batch = 512;
  double rate = 3e-3;
  double balance = 1;
};

template <Backend B>
void train_deep_pink(DeepPink<B>& model, std::span<const chess::Game> games, const DeepPinkRecipe& recipe,
                     std::uint64_t seed, const OnProgress& progress = {}) {
  std::vector<Index> starts{0};
  for (const chess::Game& game : games) starts.push_back(starts.back() + game.plies());
  require(starts.back() > 0, "there are no moves to train on");
  Optimizer optimizer(model.parameters(), {.rate = warmup_then_linear(recipe.rate, recipe.steps)});
  Tape tape(model.device());
  chess::Planes planes;
  for (Index step = 0; step < recipe.steps; ++step) {
    planes.clear();
    Random random(seed, step);
    for (Index sample = step * recipe.batch; sample < (step + 1) * recipe.batch; ++sample) {
      const Index position =
          shuffled_index(sample % starts.back(), starts.back(), hash(seed, sample / starts.back()));
      const Index number = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
      const std::span<const chess::Move> moves = games[number].moves;
      const Index ply = position - starts[number];
      chess::Board before = games[number].start();
      for (const chess::Move move : moves.first(ply)) before.play(move);
      const chess::MoveList legal = chess::legal_moves(before);
      append_deep_pink_planes(planes, before);
      for (const chess::Move move : {moves[ply], legal[random.below(legal.size())]}) {
        chess::Board after = before;
        after.play(move);
        append_deep_pink_planes(planes, after);
      }
    }
    tape.reset();
    const Var<B> loss = deep_pink_loss(model(tape, planes).reshaped({recipe.batch, 3}), recipe.balance);
    tape.backward(loss);
    optimizer.step();
    report(progress, {"training", step + 1, recipe.steps, loss.item()});
  }
}

}  // namespace maniera::search
