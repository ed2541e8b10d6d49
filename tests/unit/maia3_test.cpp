#include <nlohmann/json.hpp>

#include "maniera/io/model_file.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/maia/fit_rating.hpp"
#include "maniera/maia/game_session.hpp"
#include "maniera/maia/official_maia3.hpp"
#include "support/allocations.hpp"
#include "support/cpus.hpp"
#include "support/models.hpp"

namespace {

constexpr const char* tiny_maia3 = FIXTURES "/maia3/mean.pt";

/// The norm of the gradient of each of a file's tensors. Importing one whose values are each tensor's number
/// shows where these went.
template <Backend B>
std::map<std::string, double> gradient_norms(Maia3<B>& model, const io::Path& file) {
  io::InputFile input(file);
  Weights numbered = io::read_torch_file(input, 1 << 24);
  std::vector<std::string> names;
  for (auto& [name, tensor] : numbered.tensors) {
    std::ranges::fill(tensor.values, static_cast<float>(names.size()));
    names.push_back(name);
  }
  numbered = import_maia3(std::move(numbered));
  std::map<std::string, double> norms;
  for (const Parameter<B>& p : model.parameters().entries()) {
    for (Index i = 0; const float number : numbered.tensors.at(p.name).values) {
      double& norm = norms[names[static_cast<std::size_t>(number)]];
      norm = std::hypot(norm, p.gradient[i++]);
    }
  }
  return norms;
}

/// `stem` has a .pt, the answers in a .jsonl, and a .gradients.json for each line's first move.
template <Backend B>
void check_maia3_against_pytorch(B& device, const std::string& stem) {
  INFO(stem);
  Maia3 model(device, io::load_weights(stem + ".pt"));
  Predictor predictor(model);
  PolicyBatch<chess::Maia3Encoding> batch;
  std::ifstream lines(stem + ".jsonl");
  for (std::string text; std::getline(lines, text);) {
    const auto line = nlohmann::json::parse(text);
    chess::History history =
        chess::history_of(line["fen"].get<std::string>(), line["moves"].get<std::vector<std::string>>());
    history.ratings = {line["rating"], line["opponent_rating"]};
    if (history.board().turn == chess::black) std::swap(history.ratings[0], history.ratings[1]);
    const Prediction& found = predictor(history);
    REQUIRE(found.policy.size() == line["policy"].size());
    double worst =
        mismatch(std::vector(found.wdl.begin(), found.wdl.end()), line["wdl"].get<std::vector<double>>());
    for (const MoveProbability& entry : found.policy) {
      const double expected = line["policy"].at(chess::to_uci(entry.move));
      worst = std::max(worst, std::abs(entry.probability() - expected));
    }
    CHECK(worst < 1e-5);
    batch.add(history, chess::move_from_text(history.board(), line["policy"].begin().key()),
              chess::Result::unknown);
  }

  const auto expected = nlohmann::json::parse(contents(stem + ".gradients.json"));
  Tape tape(device);
  const Var<B> loss = cross_entropy(model(tape, batch.planes).policy, batch.moves, batch.legal);
  CHECK(std::abs(loss.item() - expected["loss"].get<double>()) < 1e-4);
  tape.backward(loss);
  const std::map<std::string, double> norms = gradient_norms(model, stem + ".pt");
  CHECK(expected["gradient_norms"].size() > 25);
  for (const auto& entry : expected["gradient_norms"].items()) {
    INFO(entry.key());
    const double norm = entry.value();
    CHECK(std::abs((norms.contains(entry.key()) ? norms.at(entry.key()) : 0) - norm) <= 1e-4 * norm);
  }
}

void check_both_maia3s(const std::string& folder) {
  for (const char* form : {"/mean", "/squares"}) {
    Ref<double> exact;
    check_maia3_against_pytorch(exact, folder + form);
    for_each_cpu([&](Cpu& device) { check_maia3_against_pytorch(device, folder + form); });
  }
}

/// Games that the model plays against itself at `truth`, and that say `stated`.
std::vector<chess::PlayedGame> games_at_rating(const Maia3<Cpu>& model, int truth, int stated, Index count) {
  std::vector<chess::PlayedGame> games;
  while (std::ssize(games) < count) {
    GameSession session(model, {.seed = games.size(), .ratings = {truth, truth}});
    chess::PlayedGame& game = games.emplace_back();
    game.ratings = {stated, stated};
    while (game.plies() < 16 && !session.predict().policy.empty())
      session.play(game.moves.emplace_back(session.choose()));
  }
  return games;
}

}  // namespace

TEST_CASE("Maia-3's answers and gradients match PyTorch's") { check_both_maia3s(FIXTURES "/maia3"); }

TEST_CASE("Maia-3's answers and gradients match those of its authors' code") {
  const std::string named = io::detail::environment("MANIERA_DATA");
  const std::string folder = (named.empty() ? FIXTURES "/../../../shared/data" : named) + "/maia3";
  if (io::is_folder(folder)) return check_both_maia3s(folder);
  WARN("skipped the comparison with Maia-3's own code: it needs MANIERA_DATA");
}

TEST_CASE("the four Maia-3s have the official sizes, less the output for time") {
  Ref<float> device;
  for (const auto& [size, official] :
       {std::pair{"3m", 3'152'964}, {"5m", 5'230'084}, {"23m", 22'936'580}, {"79m", 78'899'716}}) {
    const Maia3Config config = Maia3Config::named(size);
    const auto count = [&](Index blocks) {
      Maia3Config shallow = config;
      shallow.blocks = blocks;
      return Maia3(device, shallow, 0).parameters().trainable_count();
    };
    const Index ends = count(0), time = (config.channels + 1) * (config.channels + 1);
    CHECK(ends + config.blocks * (count(1) - ends) + time == official);
  }
}

TEST_CASE("Maia-3's whole gradient matches finite differences") {
  Ref<double> device;
  PolicyBatch<chess::Maia3Encoding> batch;
  const chess::History history = chess::history_of_line("7k/P7/8/8/8/8/8/K7 b - - 0 1", "Kh7");
  batch.add(history, chess::move_from_text(history.board(), "a8=N"), chess::Result::unknown);
  for (const Index square_summary : {0, 1}) {
    Maia3 model(device, {4, 2, 2, 5, 2, 3, square_summary, 2}, 1);
    CHECK(parameter_gradient_error(model.parameters(), [&](Tape<Ref<double>>& tape) {
            return cross_entropy(model(tape, batch.planes).policy, batch.moves, batch.legal);
          }) < 1e-6);
  }
}

TEST_CASE("Maia-3's fused blocks train as the unfused ones of ref do, whatever is frozen") {
  const auto games = simulated_games(4, 20, 1);
  const Weights start = io::load_weights(tiny_maia3);
  for (const Index frozen_depth : {0, 1, 2}) {
    const auto trained = [&]<Backend B>(B& device) {
      Maia3 model(device, start);
      FinetuneRecipe recipe = FinetuneRecipe::paper({.steps = 3, .batch_size = 5, .rate = 0.02});
      recipe.frozen_depth = frozen_depth;
      Finetuner<B, Maia3<B>> run(model, games, recipe, 2);
      for (Index step = 0; step < recipe.steps; ++step) run.step();
      return model.to_weights();
    };
    Ref<double> exact;
    Cpu device(2);
    const Weights weights = trained(device);
    CHECK(mismatch(all_values(weights), all_values(trained(exact))) < 1e-5);
    CHECK(mismatch(all_values(weights), all_values(start)) > 1e-3);
    CHECK((all_values(weights) == all_values(trained(device))));
    CHECK((weights.tensors.at("stem.templates") == start.tensors.at("stem.templates")) == (frozen_depth > 0));
  }
}

TEST_CASE("Maia-3 answers a position alike in any batch and on an InferenceCpu, and then allocates nothing") {
  InferenceCpu device(2);
  Ref<float> plain;
  const Weights weights = io::load_weights(tiny_maia3);
  const AnyMaia model(device, weights);
  const Maia3 twin(plain, weights);
  Predictor predictor(model);
  std::vector<chess::History> positions(5);
  for (Index i = 0; i < 5; ++i) {
    positions[i].replay(simulated_game(i, 3 * i), 3 * i);
    positions[i].ratings = {static_cast<int>(500 * i), 1200};
    predictor.add(positions[i]);
  }
  for (Index i = 0; const Prediction& together : predictor.run()) {
    CHECK(std::abs(together.wdl[0] - predict(twin, positions[i]).wdl[0]) < 1e-5);
    CHECK(std::abs(together.policy[0].probability() - predictor(positions[i++]).policy[0].probability()) <
          1e-6);
  }
  const Index warm = allocation_count();
  for (const chess::History& position : positions) predictor(position);
  const Index at_end = allocation_count();
  CHECK(at_end == warm);
}

TEST_CASE("a planted offset of the rating is found, and none where there is none") {
  Cpu device(2);
  Weights weights = io::load_weights(tiny_maia3);
  // The rating decides far more than with random weights, and its vector is 0 at 1500.
  std::vector<float>& ends = weights.tensors.at("stem.rating_vector.weight").values;
  for (std::size_t i = 0, half = ends.size() / 2; i < half; ++i) ends[half + i] = -(ends[i] *= 30) * 3 / 7;
  const Maia3 model(device, weights);
  for (const int offset : {0, -300, 500}) {
    const std::vector<chess::PlayedGame> games = games_at_rating(model, 1500 + offset, 1500, 60);
    const RatingScale found = fit_rating_offset<Cpu, Maia3<Cpu>>(device, weights, std::span(games).first(40),
                                                                 std::span(games).last(20));
    CHECK(std::abs(found.offset - offset) <= (offset == 0 ? 0 : 100));
  }
}

TEST_CASE("an official file's first use says whether it gives what is published") {
  const TemporaryFolder folder;
  setenv("MANIERA_CACHE", folder.path.c_str(), 1);
  Cpu device(1);
  const Weights weights = io::load_weights(tiny_maia3);
  const Prediction own = predict(Maia3(device, weights), chess::history_of_line("", "e4"));
  const std::string move = chess::to_uci(own.policy[1].move), sum = io::sha256_of(tiny_maia3);
  const auto notes = [&](double error, std::string_view sha256) {
    const std::array<PublishedProbability, 2> published{
        {{"", "e4", "loss", 100 * own.wdl[2]}, {"", "e4", move, 100 * own.policy[1].probability() + error}}};
    std::string all;
    check_on_first_use(device, tiny_maia3, weights, [&](const std::string& note) { all += note; },
                       {"tiny", "", "", std::filesystem::file_size(tiny_maia3), sha256, published});
    return all;
  };
  CHECK(notes(0.3, std::string(64, '0')).empty());
  for (int time = 0; time < 2; ++time)
    CHECK(notes(0.3, sum).starts_with("warning: tiny differs from what is published: " + move));
  CHECK(notes(0.04, sum) == "tiny gives all 2 published probabilities");
  CHECK(notes(0.04, sum).empty());
  unsetenv("MANIERA_CACHE");
}
