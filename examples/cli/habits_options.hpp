// What habits and report share: the options of a study of habits, and making it.
#pragma once

#include "engine_options.hpp"
#include "maniera/habits/base.hpp"
#include "maniera/habits/drills_pgn.hpp"
#include "maniera/maia/ratings.hpp"

namespace cli {

struct HabitsOptions {
  EngineOptions engine;
  Index max_drills = habits::Options::usual_drills;
  std::string drills, openings;

  void declare(CLI::App& app) {
    engine.has_default = true;
    engine.declare(app, "to judge moves that have no [%eval], or 'none' (default: Stockfish, if installed)");
    app.add_option("--drills", drills, "Also write the drills to this file, as PGN for a Lichess study");
    add_number<Index>(app, "--max-drills", max_drills, 1, habits::most_drills, "The most drills");
    app.add_option("--openings", openings,
                   "More names of openings: a .tsv file of Lichess's list, or a folder of them");
  }

  /// Given the files that the command reads, and another that it writes. Returns those with its own.
  [[nodiscard]] std::vector<io::Path> check_output(std::vector<io::Path> read,
                                                   const io::Path& other = {}) const {
    read.emplace_back(engine.chosen().value_or(""));
    std::ranges::copy(opening_files(), std::back_inserter(read));
    if (drills.empty()) return read;
    std::error_code ignored;
    require(other.empty() || weakly_canonical(absolute(other), ignored) !=
                                 weakly_canonical(std::filesystem::absolute(drills), ignored),
            "--drills and --out name the same file");
    io::check_output_of_games(drills, read, habits::drills_mark);
    return read;
  }

  [[nodiscard]] habits::Study study(Device& device, const chess::Player& player, const Weights& base,
                                    const Weights* personal, const ComputeOptions& compute) const {
    habits::Options chosen{.drills = max_drills};
    for (const io::Path& path : opening_files()) {
      io::InputFile file(path);
      chosen.names.add_table(to_utf8(io::read_all(file, 16 << 20)), file.name());
    }
    note_unrated(base, player.games, print_note);
    ProgressBar bar;
    habits::Study found = habits::study(device, player, base, personal, engine.start_judge(compute).get(),
                                        chosen, bar.listener());
    if (drills.empty()) return found;
    if (found.drills.empty()) {
      print_note("there are no drills, so " + io::display(drills) + " is not written");
      return found;
    }
    io::OutputFile file(drills);
    file.write(drills_pgn(found));
    file.commit();
    return found;
  }

 private:
  [[nodiscard]] std::vector<io::Path> opening_files() const {
    if (openings.empty()) return {};
    if (!io::is_folder(openings)) return {openings};
    std::vector<io::Path> files = io::list_folder(openings);
    std::erase_if(files, [](const io::Path& file) { return file.extension() != ".tsv"; });
    require(!files.empty(), "no .tsv files in ", io::display(openings));
    return files;
  }
};

}  // namespace cli
