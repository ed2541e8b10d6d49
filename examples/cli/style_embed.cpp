// maniera style embed: the transformer's vectors, for other tools.
#include "maniera/io/vectors.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleEmbedCommand {
  PlayerGames games;
  std::string out, per;
  EncoderOptions encoder;
  std::optional<Index> max_games;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare_or_folders(app);
    app.add_option("--out", out, "A .npy or .csv file")->required();
    app.add_option("--per", per, "A row for each game (default with --player) or player")
        ->check(CLI::IsMember({"game", "player"}));
    add_count(app, "--max-games", max_games, 1, "Use a sample of at most this many games of a player");
    encoder.declare(app);
    compute.declare(app);
  }

  void run() const {
    const std::string extension = to_lower(io::Path(out).extension().string());
    if (extension != ".npy" && extension != ".csv")
      throw CLI::ValidationError("--out", "it must end in .npy or .csv");
    Device device = compute.open_device();
    io::check_output(out, io::game_files(games.inputs.paths()));
    const StyleEncoder model(device, io::load_safetensors(encoder.path));
    style::Embedder embedder(device, model.network, model.config);
    const Index k = encoder.k.value_or(0);
    const bool per_game = per.empty() ? !games.player.empty() : per == "game";

    Rows rows(0, model.config.embedding);
    Json labels = Json::array();
    std::vector<std::string> csv_labels;
    const auto add_row = [&](const std::string& name, const char* key, Index number,
                             std::span<const float> vector) {
      rows.append(vector);
      labels.push_back({{"player", name}, {key, number}});
      csv_labels.push_back(concat(io::csv_text(name), ',', number));
    };
    const auto add_player = [&](const chess::Player& player) {
      const auto usable =
          style::usable_games(player.games, k, max_games.value_or(std::ssize(player.games)), compute.seed);
      if (const auto problem = shortage(player, std::ssize(usable), k, 1)) fail(*problem);
      if (const Index short_games =
              std::ranges::count_if(player.games, [=](const auto& game) { return game.own_moves() <= k; }))
        std::cerr << "left out " << counted(short_games, "game") << " of " << in_quotes(player.name)
                  << " with no more than k moves\n";
      const Rows vectors = embedder(usable, k);
      for (Index i = 0; per_game && i < vectors.count(); ++i)
        add_row(player.name, "game", usable[i] - player.games.data() + 1, vectors[i]);
      if (per_game) return;
      std::vector<float> mean = mean_row(vectors);
      normalise(mean);
      add_row(player.name, "games", vectors.count(), mean);
    };
    ProgressBar bar;
    if (!games.player.empty()) add_player({games.player, games.read()});
    for (const io::Path& folder : games.folders()) for_each_player(folder, "embedding", bar, add_player);

    if (extension == ".npy") io::save_npy(out, rows);
    if (extension == ".csv") io::save_csv(out, per_game ? "player,game" : "player,games", csv_labels, rows);
    if (compute.json) return print_json({{"width", rows.width}, {"rows", labels}});
    std::cout << "saved " << counted(rows.count(), "vector") << " of " << rows.width << " numbers to "
              << io::display(out) << '\n';
  }
};

}  // namespace

void add_style_embed(CLI::App& style) {
  add_command<StyleEmbedCommand>(style, "embed", "Write the vectors of games or players");
}

}  // namespace cli
