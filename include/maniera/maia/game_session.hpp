// One game of a bot: its history, and a policy's choice of the next move.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/chess/ending.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/maia/predict.hpp"

namespace maniera {

struct SessionOptions {
  /// 1 plays each move as often as the model expects it; 0 always plays the likeliest.
  double temperature = 1;
  std::uint64_t seed = 0;
  /// Empty for the standard start.
  std::string fen{};
  /// White's and Black's, for a model that takes them; 0 leaves one to the model.
  std::array<int, 2> ratings{};
};

/// The model must outlive it. As with a Predictor, a session is for one thread at a time.
template <Backend B, Policy Model = Maia<B>>
class GameSession {
 public:
  explicit GameSession(const Model& model, const SessionOptions& options = {})
      : GameSession(model, model.device(), options) {}
  GameSession(const Model& model, B& device, const SessionOptions& options = {})
      : temperature_(options.temperature),
        seed_(options.seed),
        predictor_(model, device),
        history_(chess::history_of_line(options.fen, "")) {
    history_.ratings = options.ratings;
  }

  /// For either side. An illegal move is an error, and changes nothing.
  void play(chess::Move move) {
    const chess::MoveList legal = chess::legal_moves(board());
    if (std::ranges::find(legal, move) == legal.end())
      fail("illegal move ", in_quotes(chess::to_uci(move)), " in ", chess::to_fen(board()));
    history_.play(move);
    moves_.push_back(move);
    prediction_ = nullptr;
  }
  /// SAN or UCI.
  void play(std::string_view move) { play(chess::move_from_text(board(), move)); }

  void undo() {
    history_.undo();
    moves_.pop_back();
    prediction_ = nullptr;
  }

  /// Valid until the position changes.
  const Prediction& predict() {
    if (prediction_ == nullptr) prediction_ = &predictor_(history_);
    return *prediction_;
  }

  /// Draws a move without playing it. The draw follows from the seed and the position, so a game can be taken
  /// back and replayed.
  chess::Move choose() {
    Random random(seed_, history_.plies(), board().key());
    const std::vector<MoveProbability>& policy = predict().policy;
    return policy[draw_move(policy, temperature_, random)].move;
  }

  /// Ending::none while the game goes on. After a draw by rule, moves may still be played.
  [[nodiscard]] chess::Ending ending() const { return chess::ending_of(history_); }
  [[nodiscard]] const chess::Board& board() const { return history_.board(); }
  [[nodiscard]] const chess::History& history() const { return history_; }
  [[nodiscard]] std::span<const chess::Move> moves() const { return moves_; }

 private:
  double temperature_;
  std::uint64_t seed_;
  Predictor<B, Model> predictor_;
  chess::History history_;
  std::vector<chess::Move> moves_;
  const Prediction* prediction_ = nullptr;
};

template <Policy Model>
GameSession(const Model&, const SessionOptions& = {}) -> GameSession<BackendOf<Model>, Model>;

}  // namespace maniera
