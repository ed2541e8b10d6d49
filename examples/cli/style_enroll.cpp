// maniera style enroll: adds players to a gallery, so that identify need not read their games again.
#include <unordered_map>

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
    CLI::Option* player = games.declare_or_folders(app);
    app.add_option("--gallery,--out", path,
                   "The gallery to make or add to; a player already in it is replaced")
        ->required();
    app.add_option("--name", name, "Enroll --player under this name")->needs(player);
    add_max_games(app, max_games);
    encoder.declare(app);
    compute.declare(app);
  }

  void run() const {
    Device device = compute.open_device();
    io::check_output(path, {});
    std::optional<style::Gallery> existing;
    if (std::filesystem::exists(path)) existing = style::Gallery::load(path);
    Identifier identifier(device, io::load_safetensors(encoder.path),
                          encoder.k.value_or(existing ? existing->k() : 0));
    style::Gallery gallery = existing ? std::move(*existing) : identifier.empty_gallery();
    identifier.check(gallery, io::display(path));

    const Index before = gallery.size();
    if (!games.player.empty()) {
      gallery.add(name.empty() ? games.player : name,
                  profile_of(identifier, {games.player, games.read()}, max_games, compute.seed));
    }
    for (const io::Path& folder : games.folders())
      enroll_folder(identifier, folder, max_games, compute.seed, gallery);
    require(gallery.size() > before, "no player had enough games to be enrolled");

    std::unordered_map<std::string, Index> latest;
    for (Index player = before; player < gallery.size(); ++player)
      latest[io::name_key(gallery.name(player))] = player;
    const Index replaced = gallery.remove_if([&](Index player) {
      const auto found = latest.find(io::name_key(gallery.name(player)));
      return found != latest.end() && found->second != player;
    });
    gallery.save(path);
    if (compute.json)
      return print_json({{"players", gallery.size()},
                         {"enrolled", latest.size()},
                         {"replaced", replaced},
                         {"k", gallery.k()}});
    std::cout << "enrolled " << counted(std::ssize(latest), "player")
              << (replaced > 0 ? concat(", replacing ", replaced) : "") << "; " << io::display(path)
              << " holds " << gallery.size() << " at k = " << gallery.k() << '\n';
  }
};

}  // namespace

void add_style_enroll(CLI::App& style) {
  add_command<StyleEnrollCommand>(style, "enroll", "Add players to a gallery");
}

}  // namespace cli
