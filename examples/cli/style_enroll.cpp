// maniera style enroll: adds players to a gallery, so that identify need not read their games again.
#include <unordered_map>

#include "many_players.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleEnrollCommand {
  PlayerGames games;
  std::string path, name;
  EncoderOptions encoder;
  Index max_games = style::default_max_games;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare_or_many(app);
    app.add_option(
           "--gallery,--out", path,
           "The gallery to make or add to; a player already in it is replaced if their games have changed")
        ->required();
    app.add_option("--name", name, "Enroll one player's games under this name");
    add_max_games(app, max_games);
    encoder.declare(app);
    compute.declare(app);
  }

  void run() const {
    job::start();
    Device device = compute.open_device();
    io::check_output(path, io::game_files(games.inputs.paths()));
    std::optional<style::Gallery> existing;
    if (std::filesystem::exists(path)) existing = style::Gallery::load(path);
    Identifier identifier(device, io::load_safetensors(encoder.path),
                          encoder.k.value_or(existing ? existing->k() : 0));
    style::Gallery gallery = existing ? std::move(*existing) : identifier.empty_gallery();
    identifier.check(gallery, io::display(path));
    job::ranks().meet();

    Index replaced = 0;
    const auto save = [&] {
      replaced += drop_replaced(gallery);
      if (gallery.size() > 0) gallery.save(path);
    };
    if (games.are_many() && name.empty()) {
      ManyPlayers many(games.sources(), games.inputs.strict);
      enroll_many(many, identifier, gallery, save);
      if (many.done() > 0 && job::ranks().is_first()) save();
      if (many.done() + many.already_done() == 0) many.fail_if_any_did();
      require(many.done() + many.already_done() > 0, "no player had enough games to be enrolled");
      print(gallery, many.done(), replaced, many.summary());
      return many.fail_if_any_did();
    }
    const chess::Player player = games.read();
    gallery.add(name.empty() ? player.name : name, profile_of(identifier, player, max_games, compute.seed),
                digest_of(player));
    if (job::ranks().is_first()) save();
    print(gallery, 1, replaced, Json::object());
  }

  [[nodiscard]] std::uint64_t digest_of(const chess::Player& player) const {
    return digest(player.games, hash(compute.seed, max_games));
  }

  void enroll_many(ManyPlayers& many, Identifier& identifier, style::Gallery& gallery,
                   const std::function<void()>& save) const {
    std::unordered_map<std::string, std::uint64_t> known;
    for (Index player = 0; player < gallery.size(); ++player)
      known[io::name_key(gallery.name(player))] = gallery.digest(player);
    const auto work = [&](const chess::Player& player) -> Outcome {
      const std::uint64_t digest = digest_of(player);
      if (const auto found = known.find(io::name_key(player.name));
          found != known.end() && found->second == digest)
        return {Outcome::already_done};
      const auto usable = style::usable_games(player.games, identifier.k(), max_games, compute.seed);
      if (const auto problem = shortage(player, std::ssize(usable), identifier.k()))
        return {Outcome::left_out, *problem};
      const style::Profile profile = identifier.profile(usable);
      Outcome outcome;
      io::append_sized(outcome.bytes, io::bytes_of(std::vector<std::uint64_t>{digest, usable.size()}));
      io::append_sized(outcome.bytes, io::bytes_of(profile.dense));
      io::append_sized(outcome.bytes, io::bytes_of(profile.patterns));
      return outcome;
    };
    const auto collect = [&](const std::string& player, const Outcome& outcome) {
      if (outcome.status != Outcome::done) return;
      std::string_view rest = outcome.bytes;
      const auto numbers = io::values_of<std::uint64_t>(io::take_sized(rest));
      gallery.add(player,
                  {static_cast<Index>(numbers[1]), io::values_of<float>(io::take_sized(rest)),
                   io::values_of<style::PatternCount>(io::take_sized(rest))},
                  numbers[0]);
    };
    many.run("enrolling", 32, work, collect, save);
  }

  /// Of players with one name, the last stays.
  static Index drop_replaced(style::Gallery& gallery) {
    std::unordered_map<std::string, Index> latest;
    for (Index player = 0; player < gallery.size(); ++player)
      latest[io::name_key(gallery.name(player))] = player;
    return gallery.remove_if(
        [&](Index player) { return latest[io::name_key(gallery.name(player))] != player; });
  }

  void print(const style::Gallery& gallery, Index enrolled, Index replaced, Json more) const {
    if (compute.json) {
      more.update(
          {{"players", gallery.size()}, {"enrolled", enrolled}, {"replaced", replaced}, {"k", gallery.k()}});
      return print_json(more);
    }
    const Index unchanged = more.value("already_done", 0);
    std::cout << "enrolled " << counted(enrolled, "player")
              << (replaced > 0 ? concat(", replacing ", replaced) : "")
              << (unchanged > 0 ? concat(", with ", unchanged, " already done") : "") << "; "
              << io::display(path) << " holds " << gallery.size() << " at k = " << gallery.k() << '\n';
  }
};

}  // namespace

void add_style_enroll(CLI::App& style) {
  add_command<StyleEnrollCommand>(style, "enroll", "Add players to a gallery");
}

}  // namespace cli
