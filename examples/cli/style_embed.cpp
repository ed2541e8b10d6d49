// maniera style embed: the transformer's vectors, for other tools.
#include <unordered_set>

#include "maniera/io/vectors.hpp"
#include "maniera/tasks/style/embedding_cache.hpp"
#include "many_players.hpp"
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

  struct Table {
    Rows rows;
    Json labels = Json::array();
    std::vector<std::string> csv_labels{};
  };

  void run() {
    job::start();
    if (extension() != ".npy" && extension() != ".csv")
      throw CLI::ValidationError("--out", "it must end in .npy or .csv");
    Device device = compute.open_device();
    std::vector<io::Path> inputs = io::game_files(games.inputs.paths());
    inputs.emplace_back(encoder.path);
    for (const std::string& output : {out, cache_path()}) io::check_output(output, inputs);
    const Weights weights = io::load_safetensors(encoder.path);
    const StyleEncoder model(device, weights);
    style::Embedder embedder(device, model.network, model.config);
    if (per.empty()) per = games.are_many() ? "player" : "game";

    Table table{Rows(0, model.config.embedding)};
    if (!games.are_many()) {
      const chess::Player player = games.read();
      add_rows(table, player.name, embed(embedder, player));
      return save(table, Json::object());
    }
    ManyPlayers many(games.sources(), games.inputs.strict);
    embed_many(many, embedder, hash_text(weights.text("checksum")), table);
    if (many.done() + many.already_done() > 0) save(table, many.summary());
    many.fail_if_any_did();
  }

  [[nodiscard]] std::string extension() const { return to_lower(io::Path(out).extension().string()); }
  [[nodiscard]] std::string cache_path() const { return out + ".done"; }

  style::Embedded embed(style::Embedder<Device>& embedder, const chess::Player& player) const {
    const Index k = encoder.k.value_or(0);
    const auto usable =
        style::usable_games(player.games, k, max_games.value_or(std::ssize(player.games)), compute.seed);
    if (const auto problem = shortage(player, std::ssize(usable), k, 1)) fail(*problem);
    if (const Index short_games =
            std::ranges::count_if(player.games, [=](const auto& game) { return game.own_moves() <= k; }))
      std::cerr << "left out " << counted(short_games, "game") << " of " << in_quotes(player.name)
                << " with no more than k moves\n";
    const Rows vectors = embedder(usable, k);
    if (per == "player") {
      std::vector<float> mean = mean_row(vectors);
      normalise(mean);
      return {{static_cast<std::uint32_t>(vectors.count())}, mean};
    }
    style::Embedded embedded{{}, vectors.values};
    for (const chess::PlayedGame* game : usable) embedded.numbers.push_back(game - player.games.data() + 1);
    return embedded;
  }

  void embed_many(ManyPlayers& many, style::Embedder<Device>& embedder, std::uint64_t encoder_digest,
                  Table& table) const {
    style::EmbeddingCache cache =
        std::filesystem::exists(cache_path()) ? style::load_cache(cache_path()) : style::EmbeddingCache();
    std::unordered_set<std::uint64_t> used;
    job::ranks().meet();
    const std::uint64_t settings =
        hash(encoder_digest, encoder.k.value_or(0), max_games.value_or(0), compute.seed, hash_text(per));
    const auto work = [&](const chess::Player& player) {
      const std::uint64_t key = digest(player.games, hash(settings, hash_text(player.name)));
      Outcome outcome{cache.contains(key) ? Outcome::already_done : Outcome::done};
      io::put_fixed(outcome.bytes, key, 8);
      if (outcome.status == Outcome::done) outcome.bytes += embed(embedder, player).pack();
      return outcome;
    };
    const auto collect = [&](const std::string& name, const Outcome& outcome) {
      const std::uint64_t key = io::get_fixed(outcome.bytes.substr(0, 8));
      std::string_view rest = std::string_view(outcome.bytes).substr(8);
      if (outcome.status == Outcome::done) cache[key] = style::Embedded::unpack(rest);
      used.insert(key);
      add_rows(table, name, cache[key]);
    };
    many.run("embedding", 32, work, collect, [&] { style::save_cache(cache_path(), cache); });
    std::erase_if(cache, [&](const auto& entry) { return !used.contains(entry.first); });
    if (!cache.empty()) style::save_cache(cache_path(), cache);
  }

  void add_rows(Table& table, const std::string& name, const style::Embedded& embedded) const {
    const Index width = table.rows.width;
    require(std::ssize(embedded.vectors) == std::ssize(embedded.numbers) * width, io::display(cache_path()),
            " is damaged; delete it");
    for (Index row = 0; const std::uint32_t number : embedded.numbers) {
      table.rows.append(std::span(embedded.vectors).subspan(row++ * width, width));
      table.labels.push_back({{"player", name}, {per == "game" ? "game" : "games", number}});
      table.csv_labels.push_back(concat(io::csv_text(name), ',', number));
    }
  }

  void save(const Table& table, Json more) const {
    if (!job::ranks().is_first()) return;
    const Rows& rows = table.rows;
    if (extension() == ".npy") io::save_npy(out, rows);
    if (extension() == ".csv")
      io::save_csv(out, per == "game" ? "player,game" : "player,games", table.csv_labels, rows);
    if (compute.json) {
      more.update({{"width", rows.width}, {"rows", table.labels}});
      return print_json(more);
    }
    const Index unchanged = more.value("already_done", 0);
    std::cout << "saved " << counted(rows.count(), "vector") << " of " << rows.width << " numbers to "
              << io::display(out)
              << (unchanged > 0 ? concat("; ", counted(unchanged, "player"), " already done") : "") << '\n';
  }
};

}  // namespace

void add_style_embed(CLI::App& style) {
  add_command<StyleEmbedCommand>(style, "embed", "Write the vectors of games or players");
}

}  // namespace cli
