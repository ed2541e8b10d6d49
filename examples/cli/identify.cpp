// maniera identify: who played these games, by style, by personal models or by centipawn loss.
#include "engine_options.hpp"
#include "maniera/style/identify_player.hpp"
#include "maniera/style/rankings.hpp"
#include "model_options.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct IdentifyCommand {
  PlayerGames games;
  std::string candidates, models, by = "likelihood";
  EncoderOptions encoder;
  Index max_games = style::default_max_games;
  Index min_ply = 0;
  std::optional<Index> top;
  bool others = false, blunders = false, centipawn_loss = false;
  std::string base;
  EngineOptions engine_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare(app);
    CLI::Option* by_style =
        app.add_option("--candidates", candidates, "A folder or store of players, or a gallery");
    CLI::Option* by_models =
        app.add_option("--models", models, "A folder of personal Maia models")->excludes(by_style);
    CLI::Option* by_loss =
        app.add_flag("--centipawn-loss", centipawn_loss,
                     "With --candidates: compare histograms of centipawn loss, the paper's baseline")
            ->needs(by_style);
    for (CLI::Option* option : encoder.declare(app)) option->excludes(by_models)->excludes(by_loss);
    app.add_option("--by", by, "With --models: rank by log-likelihood, or by top-1 matches as published")
        ->check(CLI::IsMember({"likelihood", "matches"}))
        ->capture_default_str()
        ->needs(by_models);
    add_count(app, "--min-ply", min_ply, 0, "With --models: score moves from this ply on")->needs(by_models);
    app.add_flag("--blunders", blunders, "With --models: score only the player's blunders")->needs(by_models);
    add_adapter_base(app, base)->needs(by_models);
    engine_options.declare(app, "to judge moves that have no [%eval]");
    app.add_flag(
        "--others", others,
        "Leave out the candidate who has the player's name or games, to see whom they most resemble");
    add_max_games(app, max_games);
    add_count(app, "--top", top, 1, "Show this many candidates (default 10, or all with --json)");
    compute.declare(app);
  }

  void run() const {
    if (candidates.empty() && models.empty()) throw CLI::RequiredError("--candidates or --models");
    if (engine_options.command && !blunders && !centipawn_loss)
      throw CLI::ValidationError("--engine requires --blunders or --centipawn-loss");
    const chess::Player player = games.read();
    if (centipawn_loss) return identify_by_loss(player);
    Device device = compute.open_device(models.empty() ? Work::light : Work::heavy);
    models.empty() ? identify_by_style(device, player) : identify_by_models(device, player);
  }

  [[nodiscard]] style::RankingOptions ranking_options(const chess::Player& player,
                                                      io::EngineClient* engine) const {
    style::RankingOptions options{max_games,
                                  compute.seed,
                                  {},
                                  engine,
                                  min_ply,
                                  blunders,
                                  by == "matches",
                                  fetch_if_official(base, print_note)};
    if (!others) return options;
    (options.left_out = games.aliases).push_back(player.name);
    // Tal.pgn is what a folder calls "Tal, Mihail".
    for (const io::Path& path : games.inputs.paths()) {
      const std::string stem = io::stem_if(path, {".pgn", ".json", ".ndjson"}).value_or("");
      if (std::ranges::count(split(player.name, " ,"), io::name_key(stem), io::name_key) > 0)
        options.left_out.push_back(stem);
    }
    return options;
  }

  [[nodiscard]] Index shown(Index count) const {
    return std::min(count, top.value_or(compute.json ? count : 10));
  }

  void identify_by_style(Device& device, const chess::Player& player) const {
    ProgressBar bar;
    const style::NamedIdentification answer =
        style::identify_player(device, player, candidates,
                               {encoder.path,
                                encoder.k,
                                {max_games, compute.seed},
                                ranking_options(player, nullptr).left_out,
                                games.inputs.strict},
                               bar.listeners());
    const Index count = std::ssize(answer.names);
    const std::span<const style::Match> ranking = std::span(answer.ranking).first(shown(count));
    const std::string& best = answer.names[ranking[0].player];
    if (compute.json) {
      Json entries = Json::array();
      for (const style::Match& match : ranking) {
        entries.push_back({{"player", answer.names[match.player]},
                           {"score", match.score},
                           {"probability", match.probability}});
      }
      return print_json({{"ranking", std::move(entries)},
                         {"answer", answer.found() ? Json(best) : Json()},
                         {"probability_of_none", answer.probability_of_none},
                         {"threshold", answer.threshold},
                         {"open_set", answer.is_open_set},
                         {"caveat", answer.caveat ? Json(*answer.caveat) : Json()},
                         {"candidates", count},
                         {"games", answer.games},
                         {"k", answer.k}});
    }
    std::cout << count_of(answer.games, "game") << " at k = " << answer.k << " against "
              << count_of(count, "candidate") << "\nrank   score  probability  player\n";
    for (Index rank = 0; const style::Match& match : ranking) {
      std::cout << std::setw(4) << ++rank << fixed(match.score, 2, 8) << fixed(match.probability, 3, 13)
                << "  " << answer.names[match.player] << '\n';
    }
    std::cout << fixed(answer.threshold, 2, 12) << fixed(answer.probability_of_none, 3, 13)
              << "  (none of these)\n"
              << "answer: " << (answer.found() ? best : "none of these; the most similar is " + best) << '\n';
  }

  void identify_by_models(Device& device, const chess::Player& player) const {
    using Entry = style::ModelRanking::Entry;
    const auto engine = engine_options.start();
    ProgressBar bar;
    auto [ranking, sampled] = style::rank_by_models<Device, AnyMaia<Device>>(
        device, models, player, ranking_options(player, engine.get()), bar.listener(), bar.note());
    ranking.resize(shown(std::ssize(ranking)));

    const Index positions = ranking[0].matching.positions;
    if (compute.json) {
      Json entries = Json::array();
      for (const Entry& e : ranking) {
        entries.push_back({{"player", e.name},
                           {"score", e.score},
                           {"matches", e.matching.matches},
                           {"accuracy", e.matching.accuracy()},
                           {"nll", e.matching.nll()}});
      }
      return print_json({{"ranking", entries}, {"by", by}, {"games", sampled}, {"positions", positions}});
    }
    std::cout << count_of(positions, blunders ? "blunder" : "position") << " from ply " << min_ply
              << ", ranked by " << by << "\nrank  accuracy     NLL  model\n";
    for (Index rank = 0; const Entry& e : ranking) {
      std::cout << std::setw(4) << ++rank << fixed(e.matching.accuracy(), 4, 10)
                << fixed(e.matching.nll(), 4, 8) << "  " << printable(e.name) << '\n';
    }
  }

  void identify_by_loss(const chess::Player& unknown) const {
    require(io::holds_players(candidates), "--centipawn-loss needs a folder of players, and ",
            io::display(candidates), " is not a folder");
    const auto engine = engine_options.start();
    ProgressBar bar;
    auto [ranking, moves] =
        style::rank_by_centipawn_loss(io::players_in(candidates, games.inputs.strict, bar.listeners()),
                                      unknown, ranking_options(unknown, engine.get()));
    const Index count = std::ssize(ranking);
    ranking.resize(shown(count));

    if (compute.json) {
      Json entries = Json::array();
      for (const auto& [distance, name] : ranking)
        entries.push_back({{"player", name}, {"score", -distance}});
      return print_json(
          {{"ranking", entries}, {"by", "centipawn-loss"}, {"candidates", count}, {"positions", moves}});
    }
    std::cout << count_of(moves, "move") << " against " << count
              << " candidates, by centipawn loss\nrank  distance  player\n";
    for (Index rank = 0; const auto& [distance, name] : ranking)
      std::cout << std::setw(4) << ++rank << fixed(distance, 4, 10) << "  " << printable(name) << '\n';
  }
};

}  // namespace

void add_identify(CLI::App& app) {
  add_command<IdentifyCommand>(app, "identify", "Rank who might have played some games");
}

}  // namespace cli
