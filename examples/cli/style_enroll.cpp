// maniera style enroll: adds players to a gallery, so that identify need not read their games again.
#include "maniera/io/output_lock.hpp"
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
    io::check_output_spares_games(path, io::game_files(games.inputs.paths()));
    const io::OutputLock lock(path, job::ranks(), io::OutputLock::wait, print_note);
    std::optional<style::Gallery> existing;
    if (std::filesystem::exists(path)) existing = style::Gallery::load(path);
    Identifier identifier(device, encoder.load(existing), encoder.k.value_or(existing ? existing->k() : 0));
    style::Gallery gallery = existing ? std::move(*existing) : identifier.empty_gallery();
    identifier.check(gallery, io::display(path));
    job::ranks().meet();

    const style::Sampling sampling{max_games, compute.seed};
    if (games.are_many() && name.empty()) {
      ProgressBar bar;
      const style::Enrolment result =
          style::enroll_players(identifier, games.many(bar), gallery, sampling, path);
      if (result.done + result.already_done == 0) fail_if_any_did(result);
      require(result.done + result.already_done > 0, "no player had enough games to be enrolled");
      print(gallery, result.done, result.replaced, to_json(result));
      return fail_if_any_did(result);
    }
    const chess::Player player = games.read();
    gallery.add(name.empty() ? player.name : name, style::profile_player(identifier, player, sampling),
                sampling.digest_of(player));
    const Index replaced = style::drop_replaced(gallery);
    if (job::ranks().is_first()) gallery.save(path);
    print(gallery, 1, replaced, Json::object());
  }

  void print(const style::Gallery& gallery, Index enrolled, Index replaced, Json more) const {
    if (compute.json) {
      more.update(
          {{"players", gallery.size()}, {"enrolled", enrolled}, {"replaced", replaced}, {"k", gallery.k()}});
      return print_json(more);
    }
    const Index unchanged = more.value("already_done", 0);
    std::cout << "enrolled " << count_of(enrolled, "player")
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
