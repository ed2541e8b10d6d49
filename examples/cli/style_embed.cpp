// maniera style embed: the transformer's vectors, for other tools.
#include "maniera/io/output_lock.hpp"
#include "maniera/io/vectors.hpp"
#include "maniera/style/embed_players.hpp"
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
    games.declare_or_many(app);
    app.add_option("--out", out, "A .npy or .csv file")->required();
    app.add_option("--per", per, "A row for each game (default for one player's games) or player")
        ->check(CLI::IsMember({"game", "player"}));
    add_count(app, "--max-games", max_games, 1, "Use a sample of at most this many games of a player");
    encoder.declare(app);
    compute.declare(app);
  }

  void run() {
    job::start();
    if (extension() != ".npy" && extension() != ".csv")
      throw CLI::ValidationError("--out", "it must end in .npy or .csv");
    Device device = compute.open_device();
    std::vector<io::Path> inputs = io::game_files(games.inputs.paths());
    inputs.push_back(encoder.file());
    for (const std::string& output : {out, cache_path()}) io::check_output_spares_games(output, inputs);
    const io::OutputLock lock(out, job::ranks());
    // Vectors that are being brought up to date must stay comparable with those from before.
    const bool goes_on = !encoder.path && games.are_many() && std::filesystem::exists(cache_path());
    const Weights weights =
        goes_on ? style::shipped_encoder_for(style::encoder_of_cache(cache_path())) : encoder.load();
    if (!encoder.path) print_note("the encoder is " + weights.source);
    if (per.empty()) per = games.are_many() ? "player" : "game";
    const style::EmbedOptions options{per == "player", encoder.k.value_or(0), max_games, compute.seed};
    if (games.are_many()) {
      ProgressBar bar;
      const style::Embeddings result =
          style::embed_players(device, weights, games.many(bar), options, cache_path());
      if (result.done + result.already_done > 0) save(result.table, to_json(result));
      return fail_if_any_did(result);
    }
    const StyleEncoder model(device, weights);
    style::Embedder embedder(device, model.network, model.config);
    const chess::Player player = games.read();
    style::VectorTable table{Rows(0, model.config.embedding)};
    table.add(player.name, style::embed_player(embedder, player, options, print_note));
    save(table, Json::object());
  }

  [[nodiscard]] std::string extension() const { return to_lower(io::Path(out).extension().string()); }
  [[nodiscard]] std::string cache_path() const { return out + ".done"; }

  void save(const style::VectorTable& table, Json more) const {
    if (!job::ranks().is_first()) return;
    const Rows& rows = table.rows;
    Json labels = Json::array();
    std::vector<std::string> csv_labels;
    for (const auto& [player, number] : table.labels) {
      labels.push_back({{"player", player}, {per == "game" ? "game" : "games", number}});
      csv_labels.push_back(concat(io::csv_text(player), ',', number));
    }
    if (extension() == ".npy") io::save_npy(out, rows);
    if (extension() == ".csv")
      io::save_csv(out, per == "game" ? "player,game" : "player,games", csv_labels, rows);
    if (compute.json) {
      more.update({{"width", rows.width}, {"rows", labels}});
      return print_json(more);
    }
    const Index unchanged = more.value("already_done", 0);
    std::cout << "saved " << count_of(rows.count(), "vector") << " of " << rows.width << " numbers to "
              << io::display(out)
              << (unchanged > 0 ? concat("; ", count_of(unchanged, "player"), " already done") : "") << '\n';
  }
};

}  // namespace

void add_style_embed(CLI::App& style) {
  add_command<StyleEmbedCommand>(style, "embed", "Write the vectors of games or players");
}

}  // namespace cli
