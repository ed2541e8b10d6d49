// maniera habits: what a player's games say about their play.
#include "habits_json.hpp"
#include "habits_options.hpp"
#include "model_options.hpp"

namespace cli {
namespace {

class HabitsText {
 public:
  explicit HabitsText(const habits::Study& study) : study_(study) {}

  void print() const {
    std::cout << printable(study_.player) << ": " << count_of(std::ssize(study_.games), "game") << ", "
              << count_of(study_.overall().moves, "move")
              << (study_.overall().judged > 0 ? ", judged by " + judge_text(study_) : "") << '\n';
    section("What stands out", headlines(study_));
    section("Missing", missing(study_));
    section("Recurring mistakes, the costliest first",
            each(study_.recurring, [](const habits::Mistake& mistake) {
              std::string text = sentence(mistake) + " Games";
              for (const Index game : mistake.games)
                text += concat(game == mistake.games[0] ? " " : ", ", game + 1);
              return mistake.games.size() > 15 ? sentence(mistake) : text + '.';
            }));
    print_tendencies();
    for (const chess::Color side : {chess::white, chess::black}) {
      const habits::Branch& root = study_.repertoire[side];
      if (root.games == 0) continue;
      std::cout << "\nWith " << (side == chess::white ? "White: " : "Black: ") << record_text(root) << '\n';
      print_branches(root, {}, std::max<Index>(2, root.games / 20), "  ");
    }
    const auto told = [&](const auto& change) { return sentence(study_, change); };
    section("Changes in your openings", each(study_.changes.switches, told));
    section("Changes in your play", each(study_.changes.trends, told));
    section("How to prepare against this player",
            each(study_.traps, [](const auto& trap) { return sentence(trap); }));
  }

 private:
  template <class Items, class Tell>
  static std::vector<std::string> each(const Items& items, Tell tell) {
    std::vector<std::string> lines(items.size());
    std::ranges::transform(items, lines.begin(), tell);
    return lines;
  }

  static void section(const char* title, const std::vector<std::string>& lines) {
    if (!lines.empty()) std::cout << '\n' << title << '\n';
    for (const std::string& line : lines) std::cout << "- " << line << '\n';
  }

  void print_tendencies() const {
    std::cout << "\nYours, or everyone's?\n"
              << habits::slip_text(study_) << '\n'
              << std::setw(35) << "slips" << std::setw(10) << "expected" << "  ratio (interval)\n";
    for (const habits::Tendency& tendency : study_.tendencies) {
      if (!is_worth_listing(tendency)) continue;
      const std::string verdict = verdict_text(tendency);
      std::cout << "  " << std::left << std::setw(27) << label(tendency) << std::right << std::setw(6)
                << tendency.slips << fixed(tendency.expected, 0, 10) << "  " << ratio_text(tendency)
                << (verdict.empty() ? "" : "  ") << verdict << '\n';
    }
  }

  static void print_branches(const habits::Branch& branch, const chess::Board& board, Index least,
                             const std::string& indent) {
    for (const habits::Branch& next : branch.next) {
      if (next.games < least) continue;
      const habits::Stretch stretch = stretch_of(next, board);
      std::cout << indent << stretch.moves << "  " << record_text(next) << (stretch.name.empty() ? "" : "  ")
                << stretch.name << '\n';
      print_branches(*stretch.end, stretch.board, least, indent + "  ");
    }
  }

  const habits::Study& study_;
};

struct HabitsCommand {
  PlayerGames games;
  std::string model, base;
  HabitsOptions options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare(app);
    games.inputs.keeps = io::Keeps::tags;
    app.add_option("--model", model,
                   "The player's personal model, which sharpens the drills and the preparation");
    app.add_option(
        "--base", base,
        "The model that stands for other players, as for finetune (default: the personal model's, or the "
        "official Maia nearest the player's rating)");
    options.declare(app);
    compute.declare(app);
  }

  void run() const {
    Device device = compute.open_device();
    const OpenedModel opened = model.empty() ? OpenedModel() : open_with_notes(model, base);
    std::vector<io::Path> read = io::game_files(games.inputs.paths());
    read.insert(read.end(), opened.needed.begin(), opened.needed.end());
    read.insert(read.end(), {model, base});
    std::ignore = options.check_output(read);
    const chess::Player player = games.read();
    const Weights* personal = model.empty() ? nullptr : &opened.weights;
    const Weights others = habits::base_for(device, personal, base, player, {.note = print_note});
    const habits::Study study = options.study(device, player, others, personal, compute);
    if (compute.json) return print_json(habits_json(study));
    HabitsText(study).print();
    if (study.drills.empty()) return;
    std::cout << '\n'
              << count_of(std::ssize(study.drills), "drill")
              << (options.drills.empty() ? "; add --drills FILE.pgn to save them for a Lichess study"
                                         : " written to " + io::display(options.drills))
              << '\n';
  }
};

}  // namespace

void add_habits(CLI::App& app) {
  add_command<HabitsCommand>(app, "habits", "Tell a player's recurring mistakes, weak spots and repertoire");
}

}  // namespace cli
