// The transformer's vectors for one player's games, or for many players in one call.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "maniera/style/embedding_cache.hpp"
#include "maniera/style/enroll.hpp"

namespace maniera::style {

struct EmbedOptions {
  /// Whether a player gets one vector, or one for each game.
  bool per_player = true;
  /// The player's first moves that are left out.
  Index k = 0;
  std::optional<Index> max_games{};
  std::uint64_t seed = 0;
};

struct VectorTable {
  struct Label {
    std::string player;
    /// The game's number, counted from 1; or for a player's vector, how many games are in it.
    std::uint32_t number;
  };

  Rows rows;
  std::vector<Label> labels{};

  void add(const std::string& player, const Embedded& embedded) {
    for (Index row = 0; const std::uint32_t number : embedded.numbers) {
      rows.append(std::span(embedded.vectors).subspan(row++ * rows.width, rows.width));
      labels.push_back({player, number});
    }
  }
};

template <Backend B>
Embedded embed_player(Embedder<B>& embedder, const chess::Player& player, const EmbedOptions& options,
                      const OnNote& note = {}) {
  const Index k = options.k;
  const auto usable =
      usable_games(player.games, k, options.max_games.value_or(std::ssize(player.games)), options.seed);
  if (const auto problem = lack_of_games(player, std::ssize(usable), k, 1)) fail(*problem);
  if (const Index short_games =
          std::ranges::count_if(player.games, [=](const auto& game) { return game.own_moves() <= k; }))
    tell(note, "left out ", count_of(short_games, "game"), " of ", in_quotes(player.name),
         " with no more than k moves");
  const Rows vectors = embedder(usable, k);
  if (options.per_player) {
    std::vector<float> mean = mean_row(vectors);
    normalise(mean);
    return {{static_cast<std::uint32_t>(vectors.count())}, mean};
  }
  Embedded embedded{{}, vectors.values};
  for (const chess::PlayedGame* game : usable) embedded.numbers.push_back(game - player.games.data() + 1);
  return embedded;
}

struct Embeddings : io::PlayersSummary {
  /// On the first rank.
  VectorTable table;
};

/// With a `cache_file`, players whose games, encoder and options have not changed are taken from there, and
/// it is brought up to date. That needs an encoder that was read from a file.
template <Backend B>
Embeddings embed_players(B& device, const Weights& encoder, const io::ManyPlayers& players,
                         const EmbedOptions& options = {}, const io::Path& cache_file = {}) {
  using Outcome = io::PlayerOutcome;
  const StyleEncoder<B> model(device, encoder);
  Embedder<B> embedder(device, model.network, model.config);
  std::error_code ignored;
  EmbeddingCache cache = exists(cache_file, ignored) ? load_cache(cache_file) : EmbeddingCache();
  players.ranks->meet();
  const std::uint64_t settings =
      hash(cache_file.empty() ? 0 : hash_text(encoder.text("checksum")), options.k,
           options.max_games.value_or(0), options.seed, hash_text(options.per_player ? "player" : "game"));
  const auto work = [&](const chess::Player& player, const OnNote& note) {
    const std::uint64_t key = digest(player.games, hash(settings, hash_text(player.name)));
    Outcome outcome{cache.contains(key) ? Outcome::already_done : Outcome::done};
    io::put_fixed(outcome.bytes, key, 8);
    if (outcome.status == Outcome::done)
      outcome.bytes += embed_player(embedder, player, options, note).pack();
    return outcome;
  };
  VectorTable table{Rows(0, model.config.embedding)};
  std::unordered_set<std::uint64_t> used;
  const auto collect = [&](const std::string& name, const Outcome& outcome) {
    const std::uint64_t key = io::get_fixed(outcome.bytes.substr(0, 8));
    std::string_view rest = std::string_view(outcome.bytes).substr(8);
    if (outcome.status == Outcome::done) cache[key] = Embedded::unpack(rest);
    used.insert(key);
    require(std::ssize(cache[key].vectors) == std::ssize(cache[key].numbers) * table.rows.width,
            io::display(cache_file), " is damaged; delete it");
    table.add(name, cache[key]);
  };
  const auto save = [&] {
    if (!cache_file.empty() && !cache.empty()) save_cache(cache_file, cache, encoder.text("checksum"));
  };
  io::PlayersSummary summary = players.run("embedding", 32, work, collect, save);
  std::erase_if(cache, [&](const auto& entry) { return !used.contains(entry.first); });
  save();
  return {std::move(summary), std::move(table)};
}

}  // namespace maniera::style
