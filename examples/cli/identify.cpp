// maniera identify: who played these games, by style, by personal models or by centipawn loss.
#include "engine_options.hpp"
#include "maniera/io/model_file.hpp"
#include "maniera/tasks/quality/loss_histogram.hpp"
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
    engine_options.declare(app, "to judge moves that have no [%eval]");
    app.add_flag("--others", others,
                 "Leave out the candidate named --player, to see whom they most resemble");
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

  [[nodiscard]] bool is_left_out(const std::string& name, const chess::Player& player) const {
    const auto is_same = [&](const std::string& alias) { return io::name_key(alias) == io::name_key(name); };
    return others && (is_same(player.name) || std::ranges::any_of(games.aliases, is_same));
  }
  [[nodiscard]] Index shown(Index count) const {
    return std::min(count, top.value_or(compute.json ? count : 10));
  }

  /// At most --max-games of the player's games. With `judged` and no engine, only those with evaluations.
  [[nodiscard]] std::vector<chess::PlayedGame> sample_of(const chess::Player& player, bool judged) const {
    const auto wanted = [&](const chess::Game& game) {
      return !judged || engine_options.command || !game.evaluations.empty();
    };
    std::vector<chess::PlayedGame> sample;
    for (const chess::PlayedGame* game :
         style::usable_games(player.games, 0, max_games, compute.seed, wanted))
      sample.push_back(*game);
    return sample;
  }

  static std::string lacks_evaluations(const std::string& name) {
    return "no move of " + in_quotes(name) + " has [%eval] comments around it; add --engine stockfish";
  }

  void identify_by_style(Device& device, const chess::Player& player) const {
    std::optional<style::Gallery> stored;
    require(io::holds_players(candidates) || !io::holds_games(candidates),
            "--candidates takes a folder with a file for each player, or a gallery, not one file of games");
    if (!io::holds_players(candidates)) stored = style::Gallery::load(candidates);
    Identifier identifier(device, io::load_safetensors(encoder.path),
                          encoder.k.value_or(stored ? stored->k() : 0));
    style::Gallery gallery = stored ? std::move(*stored) : identifier.empty_gallery();
    identifier.check(gallery, io::display(candidates));
    const style::Profile query = profile_of(identifier, player, max_games, compute.seed);
    if (query.games < 10) std::cerr << "only " << query.games << " usable games; expect a weak answer\n";
    if (io::holds_players(candidates))
      enroll_folder(identifier, candidates, max_games, compute.seed, games.inputs.strict, gallery);
    gallery.remove_if([&](Index number) { return is_left_out(gallery.name(number), player); });

    const style::Identification answer = identifier(gallery, query);
    const std::span<const style::Match> ranking = std::span(answer.ranking).first(shown(gallery.size()));
    const std::string& best = gallery.name(ranking[0].player);
    if (compute.json) {
      Json entries = Json::array();
      for (const style::Match& match : ranking) {
        entries.push_back({{"player", gallery.name(match.player)},
                           {"score", match.score},
                           {"probability", match.probability}});
      }
      return print_json({{"ranking", std::move(entries)},
                         {"answer", answer.found() ? Json(best) : Json()},
                         {"probability_of_none", answer.probability_of_none},
                         {"threshold", answer.threshold},
                         {"candidates", gallery.size()},
                         {"games", query.games},
                         {"k", identifier.k()}});
    }
    std::cout << counted(query.games, "game") << " at k = " << identifier.k() << " against " << gallery.size()
              << " candidates\nrank   score  probability  player\n";
    for (Index rank = 0; const style::Match& match : ranking) {
      std::cout << std::setw(4) << ++rank << fixed(match.score, 2, 8) << fixed(match.probability, 3, 13)
                << "  " << gallery.name(match.player) << '\n';
    }
    std::cout << fixed(answer.threshold, 2, 12) << fixed(answer.probability_of_none, 3, 13)
              << "  (none of these)\n"
              << "answer: " << (answer.found() ? best : "none of these; the most similar is " + best) << '\n';
  }

  void identify_by_models(Device& device, const chess::Player& player) const {
    struct Entry {
      std::string name;
      MoveMatching matching;
      double score;
    };
    const std::vector<io::Path> files = io::model_files(models);
    std::vector<chess::PlayedGame> sample = sample_of(player, blunders);
    require(!blunders || !sample.empty(), lacks_evaluations(player.name));
    ProgressBar bar;
    if (const auto engine = engine_options.start())
      quality::add_evaluations(*engine, sample, min_ply, bar.listener());
    const std::vector<MovePlace> places =
        blunders ? quality::blunders(sample, min_ply) : own_move_places(sample, min_ply);
    require(!blunders || !places.empty(), in_quotes(player.name), " made no blunder from ply ", min_ply,
            " on in ", counted(std::ssize(sample), "game"), "; give more games");
    require(!places.empty(), "games too short: ", in_quotes(player.name), " made no move from ply ", min_ply,
            " on; lower --min-ply");
    std::vector<Entry> ranking;
    for (Index done = 0; const io::Path& file : files) {
      report(bar.listener(), {"scoring", done++, std::ssize(files)});
      const std::string name = io::model_name(file).value_or(file.filename().string());
      if (is_left_out(name, player)) continue;
      const MoveMatching matching = match_moves(Maia(device, io::load_weights(file)), sample, places);
      ranking.push_back({name, matching, by == "matches" ? matching.accuracy() : -matching.nll()});
    }
    report(bar.listener(), {"scoring", std::ssize(files), std::ssize(files)});
    require(!ranking.empty(), "no other models in ", io::display(models));
    std::ranges::stable_sort(ranking, std::greater(),
                             [](const Entry& e) { return std::pair(e.score, e.matching.log_likelihood); });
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
      return print_json(
          {{"ranking", entries}, {"by", by}, {"games", sample.size()}, {"positions", positions}});
    }
    std::cout << counted(positions, blunders ? "blunder" : "position") << " from ply " << min_ply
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
    const auto histogram_of = [&](const chess::Player& player, const OnProgress& progress) {
      std::vector<chess::PlayedGame> sample = sample_of(player, true);
      if (engine) quality::add_evaluations(*engine, sample, 0, progress);
      return quality::LossHistogram(sample);
    };
    const quality::LossHistogram query = histogram_of(unknown, bar.listener());
    require(query.moves > 0, lacks_evaluations(unknown.name));
    std::vector<std::pair<double, std::string>> ranking;
    for_each_player(candidates, "comparing", games.inputs.strict, bar, [&](const chess::Player& player) {
      if (is_left_out(player.name, unknown)) return;
      const quality::LossHistogram theirs = histogram_of(player, {});
      if (theirs.moves > 0) {
        ranking.emplace_back(query.distance(theirs), player.name);
      } else {
        bar.end_line();
        std::cerr << "left out, " << lacks_evaluations(player.name) << '\n';
      }
    });
    const Index count = std::ssize(ranking);
    require(count >= 2, "identification needs at least 2 candidates with evaluations, and there are ", count);
    std::ranges::sort(ranking);
    ranking.resize(shown(count));

    if (compute.json) {
      Json entries = Json::array();
      for (const auto& [distance, name] : ranking)
        entries.push_back({{"player", name}, {"score", -distance}});
      return print_json({{"ranking", entries},
                         {"by", "centipawn-loss"},
                         {"candidates", count},
                         {"positions", query.moves}});
    }
    std::cout << counted(query.moves, "move") << " against " << count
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
