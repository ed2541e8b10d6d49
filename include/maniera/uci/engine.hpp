// A UCI engine that plays a policy's moves, or searches with it. It reports a bad line by `info string` and
// carries on, for which it needs exceptions.
#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "maniera/chess/maia3_config.hpp"
#include "maniera/maia/decide.hpp"
#include "maniera/maia/evaluator.hpp"
#include "maniera/uci/input.hpp"
#include "maniera/uci/pause.hpp"
#include "maniera/uci/search.hpp"

namespace maniera::play {

template <Backend B, LoadablePolicy Network = Maia<B>>
class UciEngine {
 public:
  /// From the value of WeightsFile, which may be empty, to a model; or it fails with the reason.
  using Loader = std::function<Weights(const std::string& file)>;

  UciEngine(B& device, std::ostream& output, std::string name, UciOptions options, Loader loader)
      : device_(device),
        name_(std::move(name)),
        options_(std::move(options)),
        loader_(std::move(loader)),
        output_(output) {
    reseed();
    load_model();
  }

  /// Why it cannot play; empty if it can.
  [[nodiscard]] const std::string& model_problem() const { return model_problem_; }

  /// Until `quit` or the end of the input. Every `go` has had its `bestmove` by then. Only `stop` or `quit`
  /// cuts a search with limits short, so that a script can pipe its commands in.
  void serve(std::istream& input) {
    input_.emplace(input);
    for (bool ended = false; !quitting_ && !ended;) {
      const std::optional<Error> error = catch_error([&] {
        const std::optional<std::string> line = input_->next();
        ended = !line;
        if (line) handle(*line);
      });
      if (error) complain(error->what());
    }
    if (turn_ && !quitting_) turn_->let_finish();
    turn_.reset();
  }

 private:
  using Tree = search::Puct<search::Chess, search::MaiaEvaluator<B, Network>>;

  struct Model {
    Model(B& device, const Weights& weights)
        : network(device, weights),
          pace(Pace::of(weights)),
          scale(RatingScale::of(weights)),
          takes_ratings(TakesRatings<Network> || is_maia3(weights)) {}

    Network network;
    Pace pace;
    RatingScale scale;
    bool takes_ratings;
    Predictor<B, Network> predictor{network};
    search::MaiaEvaluator<B, Network> evaluator{network};
  };

  /// As the protocol asks, unknown words before a command are passed over.
  void handle(std::string_view line) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    const std::vector<std::string_view> words = split(line);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (obey(words[i], Words(words).subspan(i + 1))) return;
    }
    require(words.empty(), "unknown command ", in_quotes(text_of(words)));
  }

  /// False if `command` is none.
  bool obey(std::string_view command, Words arguments) {
    if (command == "uci") {
      introduce();
    } else if (command == "isready") {
      output_.send("readyok");
    } else if (command == "setoption") {
      set_option(parse_setoption(arguments));
    } else if (command == "ucinewgame") {
      game_.emplace();
      tree_.reset();
    } else if (command == "position") {
      game_.reset();  // If this one is bad, the last one must not be played in its place.
      game_ = parse_position(arguments);
    } else if (command == "go") {
      go(arguments);
    } else if (command == "ponderhit") {
      if (turn_) turn_->ponder_hit();
    } else if (command == "stop") {
      turn_.reset();
    } else if (command == "quit") {
      quitting_ = true;
    } else {
      return command == "debug" || command == "register";
    }
    return true;
  }

  void complain(std::string_view problem) { output_.send("info string error: " + printable(problem)); }

  void introduce() {
    output_.send(concat("id name ", printable(name_), "\nid author the maniera authors"));
    if (!model_) complain(model_problem_);
    output_.send(options_.declarations(model_ ? model_->scale : RatingScale{}) + "uciok");
  }

  void set_option(const SetOption& option) {
    const std::string_view name = options_.set(option.name, option.value);
    tree_.reset();
    if (name == "Seed") reseed();
    if (name == "UCI_Elo" && model_ && !model_->takes_ratings)
      output_.send("info string this model takes no rating, so UCI_Elo has no effect; Maia-3 takes one");
    if (name == "WeightsFile" || name == "OwnBook") {
      load_model();
      if (!model_) complain(model_problem_);
    }
  }

  /// Two streams, so that pausing does not change the moves. They run on from game to game.
  void reseed() {
    const std::uint64_t seed = options_.seed == UciOptions::fresh_seed
                                   ? std::random_device()()
                                   : static_cast<std::uint64_t>(options_.seed);
    move_random_ = Random(seed, 0);
    pause_random_ = Random(seed, 1);
  }

  /// A failure leaves no model, rather than go on playing as someone else.
  void load_model() {
    if (turn_) turn_->interrupt();
    model_.reset();
    const std::optional<Error> error = catch_error([&] {
      Weights weights = loader_(options_.weights_file);
      if (!options_.own_book) weights = weights.without(persona::book);
      model_ = std::make_unique<Model>(device_, weights);
    });
    model_problem_ = error ? error->what() : "";
  }

  /// Lets the last search reach its limits, while still obeying what cannot wait.
  void finish_turn() {
    while (turn_ && turn_->is_busy() && !input_->has_stop()) {
      const std::optional<Error> error = catch_error([&] {
        if (input_->look_ahead()) output_.send("readyok");
      });
      if (error) complain(error->what());
    }
  }

  void go(Words arguments) {
    finish_turn();
    const Go request = parse_go(arguments, game_ ? game_->board().turn : chess::white);
    turn_.emplace(output_, request);
    for (const std::string& problem : request.problems) complain(problem);
    if (const std::optional<Error> error = catch_error([&] { think(request); })) {
      complain(error->what());
      turn_->answer({});
    }
  }

  /// Without Search, a move is a single prediction, whatever the limits.
  void think(const Go& request) {
    if (!game_) fail("no move, because the last position command was bad");
    const chess::Board& board = game_->board();
    if (chess::legal_moves(board).empty()) {
      output_.send(board.in_check(board.turn) ? "info depth 0 score mate 0" : "info depth 0 score cp 0");
      return turn_->answer({});
    }
    require(model_ != nullptr, model_problem_);
    game_->ratings = {};
    if (model_->takes_ratings) options_.ratings().assign_both(game_->ratings, board.turn, model_->scale);
    model_->predictor.add(*game_);
    const std::vector<chess::Move> moves = candidates(board, request);
    const Decision decision = decide(model_->predictor.run()[0], moves, options_.temperature, move_random_);
    Answer answer{chess::to_uci(decision.moves[0].move)};
    if (options_.human_pause && !request.infinite) {
      answer.pause =
          paced_pause(model_->pace, request.time, options_.move_overhead, board, decision, pause_random_);
      output_.send(concat("info string pause ", answer.pause.count(), " ms"));
    }
    if (options_.searches) return start_search(request, moves, answer);
    for (Index rank = 0; rank < std::min<Index>(options_.multi_pv, std::ssize(decision.moves)); ++rank) {
      // The score is the position's, since nothing looks at the position after a move.
      const MoveProbability& entry = decision.moves[rank];
      output_.send(
          info_line({{entry.move}, entry.probability(), decision.wdl}, rank, "nodes 1", options_.show_wdl));
    }
    turn_->answer(answer);
  }

  /// The thread gets copies of what commands may change. Should the search fail, `fallback` stands.
  void start_search(const Go& request, const std::vector<chess::Move>& moves, const Answer& fallback) {
    Tree fresh(search::Chess{*game_}, model_->evaluator, options_.tree, move_random_.bits(), moves);
    if (options_.keeps_tree && tree_ && *tree_ && (*tree_)->game().history.ratings == game_->ratings) {
      const std::vector<chess::Move> played = chess::moves_between((*tree_)->game().history, *game_);
      if (!played.empty()) fresh.inherit(std::move(**tree_), played);
    }
    tree_ = std::make_shared<std::optional<Tree>>(std::move(fresh));
    turn_->answer_later([this, tree = tree_, request, fallback, options = options_, &turn = *turn_] {
      Answer answer = fallback;
      const std::optional<Error> error = catch_any_error(
          [&] { answer.move = chess::to_uci(search_move(**tree, request, options, turn, output_)); });
      if (error) tree->reset();
      if (error) complain(error->what());
      return answer;
    });
  }

  std::vector<chess::Move> candidates(const chess::Board& board, const Go& request) {
    const chess::MoveList legal = chess::legal_moves(board);
    if (request.search_moves.empty()) return {legal.begin(), legal.end()};
    std::vector<chess::Move> moves;
    for (const std::string_view text : request.search_moves) {
      const chess::ParsedMove parsed = chess::parse_move(board, text);
      if (parsed.problem == nullptr) {
        moves.push_back(parsed.move);
      } else {
        complain(concat(parsed.problem, ' ', in_quotes(text), " in searchmoves"));
      }
    }
    return moves;
  }

  B& device_;
  std::string name_;
  UciOptions options_;
  Loader loader_;
  std::unique_ptr<Model> model_;
  std::string model_problem_;
  /// Empty after a bad `position`.
  std::optional<chess::History> game_{std::in_place};
  /// The last search's, shared with its thread, which empties it if it fails.
  std::shared_ptr<std::optional<Tree>> tree_;
  Random move_random_{0};
  Random pause_random_{0};
  bool quitting_ = false;
  std::optional<UciInput> input_;
  UciOutput output_;
  /// Last, so that its thread ends while all else exists.
  std::optional<UciTurn> turn_;
};

}  // namespace maniera::play
