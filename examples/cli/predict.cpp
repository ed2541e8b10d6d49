// maniera predict: a model's move probabilities for one position, or for a file of them.
#include "maniera/maia/predict.hpp"

#include <fstream>

#include "maniera/chess/line.hpp"
#include "maniera/io/lines.hpp"
#include "model_options.hpp"

namespace cli {
namespace {

/// Whether `value` is a line of moves from the position.
bool is_playable(const nlohmann::json& position, const nlohmann::json& value) {
  std::string line;
  for (const nlohmann::json& move : value) line += move.is_string() ? move.get<std::string>() + ' ' : "? ";
  const auto fen = position.find("fen");
  return !line.empty() && !catch_error([&] {
    chess::history_of_line(fen != position.end() && fen->is_string() ? fen->get<std::string>() : "", line);
  });
}

/// Other keys are the caller's own, unless one of them was probably meant for `wanted`, which is absent.
void refuse_stand_ins(const nlohmann::json& position, const std::string& wanted,
                      const std::vector<std::string>& synonyms) {
  if (position.contains(wanted)) return;
  for (const auto& [key, value] : position.items()) {
    const std::string plain = io::name_key(key);
    const std::size_t slips = plain.size() < 20 ? io::detail::edit_distance(plain, wanted) : plain.size();
    const bool is_alike =
        slips <= 1 || std::ranges::is_permutation(plain, wanted) || std::ranges::count(synonyms, plain) > 0;
    const bool is_related = slips <= 2 || plain.find(wanted) != std::string::npos;
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    const bool is_meant = wanted == "fen"
                              ? chess::parse_fen(text).problem == nullptr ||
                                    ((is_alike || is_related) && std::ranges::count(text, '/') > 2)
                              : (is_alike && (value.is_string() || value.is_array())) ||
                                    (is_related && is_playable(position, value));
    require(!is_meant, "unknown key ", in_quotes(key), "; write \"", wanted,
            "\", or add that key if this one means something else");
  }
}

/// As a number or as text.
void read_rating(const nlohmann::json& position, const std::string& key, std::optional<int>& rating) {
  if (!position.contains(key) || position[key].is_null()) return;
  const std::string text =
      position[key].is_string() ? position[key].get<std::string>() : position[key].dump();
  const std::optional<double> number = NumberRange<double>{1, RatingScale::highest}.parse(text);
  require(number.has_value(), '"', key, "\" must be a number from 1 to ", RatingScale::highest, ", not ",
          in_quotes(text));
  rating = static_cast<int>(std::lround(*number));
}

/// A key that seems meant for a rating that the line does not give.
void refuse_other_ratings(const nlohmann::json& position) {
  for (const auto& [key, value] : position.items()) {
    const std::string plain = to_lower(key);
    const auto has = [&](const char* part) { return plain.find(part) != std::string::npos; };
    const bool is_rating = has("rating") || plain.starts_with("elo") || plain.ends_with("elo");
    const char* meant = has("opp") ? "opponent_rating" : "rating";
    require(!is_rating || position.contains(meant), "unknown key ", in_quotes(key), "; write \"", meant,
            "\", or add that key if this one means something else");
  }
}

/// A line's ratings replace the `given` ones. For a model that takes none, they are among the caller's own
/// keys.
chess::History history_of_json(const std::string& line, std::optional<Ratings> given) {
  const auto position = nlohmann::json::parse(line, nullptr, false);
  if (position.is_object()) {
    refuse_stand_ins(position, "fen", {"epd", "position", "board", "start"});
    refuse_stand_ins(position, "moves", {"line", "history", "pgn", "san", "uci"});
  }
  require(position.is_object() && (position.contains("fen") || position.contains("moves")),
          R"(expected a JSON object with "fen" or "moves")");
  require(!position.contains("fen") || position["fen"].dump() != R"("")",
          R"("fen" is empty; leave it out for the standard start)");
  if (given) {
    refuse_other_ratings(position);
    read_rating(position, "rating", given->own);
    read_rating(position, "opponent_rating", given->opponent);
  }
  try {
    chess::History history =
        chess::history_of(position.value("fen", ""), position.value("moves", std::vector<std::string>{}));
    if (given) given->assign(history.ratings, history.board().turn);
    return history;
  } catch (const nlohmann::json::type_error&) {
    fail(R"("fen" must be a string and "moves" an array of strings)");
  }
}

Json prediction_json(const Prediction& prediction) {
  Json policy = Json::object();
  for (const MoveProbability& entry : prediction.policy)
    policy[chess::to_uci(entry.move)] = entry.probability();
  return {{"policy", policy}, {"wdl", prediction.wdl}};
}

struct PredictCommand {
  std::string model_path, fen, moves, positions;
  bool by_rating = false;
  RatingOptions ratings;
  ModelOptions model_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path);
    CLI::Option* start = add_fen(app, fen);
    CLI::Option* line = app.add_option("--moves", moves, "The moves since, in SAN or UCI: \"e4 e5\"");
    CLI::Option* many = app.add_option("--positions", positions,
                                       "A file of JSON lines with fen and moves, or -; answers a line each")
                            ->excludes(start)
                            ->excludes(line);
    ratings.declare(app, "the model's player's, or 1500");
    app.add_flag("--by-rating", by_rating,
                 "For Maia-3: each move's probability at the ratings from 600 to 2600")
        ->excludes(many)
        ->excludes("--rating");
    model_options.declare(app);
    compute.declare(app);
  }

  void run() const {
    Device device = compute.open_device(positions.empty() ? Work::light : Work::heavy);
    bool takes_ratings = false;
    const AnyMaia model = [&] {
      const Weights weights = model_options.load(model_path);
      ratings.check(weights);
      takes_ratings = is_maia3(weights);
      if (const int offset = RatingScale::of(weights).offset; offset != 0 && (by_rating || ratings.any()))
        print_note(concat("ratings are those of this player's games; the network gets them ",
                          std::abs(offset), offset > 0 ? " higher" : " lower"));
      require(takes_ratings || !by_rating, weights.source, " takes no ratings; --by-rating is for Maia-3");
      return AnyMaia(device, weights);
    }();
    if (!positions.empty())
      return answer_lines(model, takes_ratings ? std::optional<Ratings>(ratings) : std::nullopt);
    chess::History history = chess::history_of_line(fen, moves);
    ratings.assign(history.ratings, history.board().turn);
    if (by_rating && (compute.json || !chess::legal_moves(history.board()).empty()))
      return print_by_rating(history.board(), predict_by_rating(model, history));
    const Prediction prediction = predict(model, history);
    if (compute.json) return print_json(prediction_json(prediction));
    const chess::Board& board = history.board();
    if (prediction.policy.empty()) {
      std::cout << "no legal moves: " << (board.in_check(board.turn) ? "checkmate\n" : "stalemate\n");
      return;
    }
    for (const MoveProbability& entry : prediction.policy) {
      std::cout << std::left << std::setw(8) << chess::to_san(board, entry.move) << std::setw(6)
                << chess::to_uci(entry.move) << fixed(100 * entry.probability(), 2, 6) << "%\n";
    }
    std::cout << (board.turn == chess::white ? "White" : "Black") << " wins "
              << fixed(100 * prediction.wdl[0], 1) << "%, draws " << fixed(100 * prediction.wdl[1], 1)
              << "%, loses " << fixed(100 * prediction.wdl[2], 1) << "%\n";
  }

  /// The table has the moves that reach 1% somewhere, by their mean probability.
  void print_by_rating(const chess::Board& board, const std::vector<RatedPrediction>& answers) const {
    if (compute.json) {
      Json list = Json::array();
      for (const auto& [rating, prediction] : answers) {
        list.push_back({{"rating", rating}});
        list.back().update(prediction_json(prediction));
      }
      return print_json({{"by_rating", std::move(list)}});
    }
    std::multimap<double, std::string, std::greater<>> rows;
    for (const chess::Move move : chess::legal_moves(board)) {
      std::string row = concat(std::left, std::setw(8), chess::to_san(board, move));
      double sum = 0, largest = 0;
      for (const RatedPrediction& answer : answers) {
        const double share =
            std::ranges::find(answer.prediction.policy, move, &MoveProbability::move)->probability();
        row += fixed(100 * share, 1, 6);
        sum += share;
        largest = std::max(largest, share);
      }
      if (largest >= 0.01) rows.emplace(sum, row);
    }
    std::cout << "percent ";
    for (const RatedPrediction& answer : answers) std::cout << std::setw(6) << answer.rating;
    for (const auto& [sum, row] : rows) std::cout << '\n' << row;
    std::cout << '\n';
  }

  /// A pipe is answered line by line, so that a program can hold a conversation; a file goes in batches.
  void answer_lines(const AnyMaia<Device>& model, const std::optional<Ratings>& given) const {
    const bool piped = positions == "-";
    if (!piped)
      io::InputFile(positions).peek(1);  // Says why a file cannot be read, which a stream would not.
    std::ifstream file(piped ? "" : positions);
    Predictor predictor(model);
    const auto answer = [&] {
      for (const Prediction& prediction : predictor.run()) print_json(prediction_json(prediction));
    };
    std::string line;
    for (Index number = 1;; ++number) {
      try {
        if (!io::read_line(piped ? std::cin : file, line)) break;
        if (split(line).empty()) continue;
        predictor.add(history_of_json(line, given));
      } catch (const Error& error) {
        answer();
        fail(io::display(positions), ':', number, ": ", error.what());
      }
      if (piped || predictor.is_full()) answer();
    }
    answer();
  }
};

}  // namespace

void add_predict(CLI::App& app) { add_command<PredictCommand>(app, "predict", "Predict the next move"); }

}  // namespace cli
