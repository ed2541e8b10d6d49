// maniera report: one HTML page on how a player plays.
#include "habits_json.hpp"
#include "habits_options.hpp"
#include "maniera/report/page.hpp"
#include "model_options.hpp"
#include "report_json.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct ReportCommand {
  PlayerGames games;
  std::string model, base, out, candidates, metrics;
  std::string encoder = io::shipped_encoder().string();
  bool all_games = false;
  Index min_ply = default_min_ply;
  Index max_games = 100;
  HabitsOptions habits_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare(app);
    games.inputs.keeps = io::Keeps::tags;
    CLI::Option* personal =
        app.add_option("--model", model, "The personal model; without it, the page has the habits alone");
    app.add_option("--base", base,
                   "The model it started from, or a folder that holds that one (default: the shipped or "
                   "downloaded one)");
    app.add_option("--out", out, "Where to write the page (.html)")->required();
    app.add_flag("--all-games", all_games, "Score every game given, in place of the model's test split")
        ->needs(personal);
    add_count(app, "--min-ply", min_ply, 0, "Score moves from this ply on");
    app.add_option("--metrics", metrics, "A training log of JSON lines, in place of the model's own curve")
        ->needs(personal);
    CLI::Option* others =
        app.add_option("--candidates", candidates, "A folder of players to compare styles with");
    app.add_option("--encoder", encoder, "A style encoder, in place of the shipped one")->needs(others);
    add_max_games(app, max_games)->needs(others);
    habits_options.declare(app);
    compute.declare(app);
  }

  void run() const {
    Device device = compute.open_device();
    reporting::Findings findings;
    model.empty() ? study_games(device, findings) : study_model(device, findings);
    io::OutputFile file(out);
    file.write(reporting::render_page(findings));
    file.commit();
    if (compute.json) {
      Json document = findings_json(findings);
      if (findings.habits) document["habits"] = habits_json(*findings.habits);
      return print_json(document);
    }
    const reporting::PairedMatching& overall = findings.comparison.overall;
    std::cout << "wrote " << io::display(out);
    if (!model.empty())
      std::cout << ": accuracy " << fixed(overall.base.accuracy(), 4) << " (base), "
                << fixed(overall.personal.accuracy(), 4) << " (personal) on "
                << count_of(overall.positions(), "position");
    std::cout << '\n';
  }

  void study_games(Device& device, reporting::Findings& findings) const {
    check_outputs({base});
    const chess::Player player = games.read();
    findings.player = player.name;
    if (!candidates.empty()) findings.style = study_style(device, player);
    findings.habits = habits_options.study(
        device, player, habits::base_for(device, nullptr, base, player, {.note = print_note}), nullptr,
        compute);
  }

  void study_model(Device& device, reporting::Findings& findings) const {
    auto [personal, needed] = open_with_notes(model, base);
    io::check_output(out, needed);
    const auto [base_file, is_its_base] = find_base_of(personal, model, fetch_if_official(base), print_note);
    needed.push_back(base_file);
    check_outputs(needed);
    const AnyMaia personal_model(device, personal);
    const Weights base_weights = io::load_weights(base_file);
    const AnyMaia base_model(device, base_weights);

    findings.personal_model = io::Path(model).filename().string();
    findings.base_model = base_file.filename().string();
    findings.is_its_base = is_its_base;
    findings.curve = metrics.empty() ? reporting::stored_curve(personal) : read_training_log(metrics);
    const chess::Player player = games.read();
    findings.player = player.name;
    reporting::ScoredGames scored = choose_games(personal, player);
    note_seen_games(base_weights, scored.games, print_note);
    findings.fairness = scored.fairness;
    findings.warning = scored.warning;
    if (!candidates.empty()) findings.style = study_style(device, player);
    const habits::Study& study =
        findings.habits.emplace(habits_options.study(device, player, base_weights, &personal, compute));
    findings.judge = judge_text(study);
    quality::copy_evaluations(study.games, scored.games);
    ProgressBar bar;
    findings.comparison =
        reporting::compare_models(base_model, personal_model, scored.games, min_ply, bar.listener());
  }

  void check_outputs(const std::vector<io::Path>& models) const {
    std::vector<io::Path> read = games.inputs.paths();
    if (!candidates.empty()) read.emplace_back(candidates);
    read = io::game_files(read);
    read.insert(read.end(), models.begin(), models.end());
    read.insert(read.end(), {model, metrics, encoder});
    if (io::is_folder(base)) std::ranges::copy(io::model_files(base), std::back_inserter(read));
    io::check_output_spares_games(out, habits_options.check_output(read, out));
  }

  [[nodiscard]] reporting::ScoredGames choose_games(const Weights& personal, chess::Player player) const {
    // Unlike the habits, a score counts the same moves once, as fine-tuning does.
    std::set<std::uint64_t> met;
    std::erase_if(player.games,
                  [&](const auto& game) { return !met.insert(hash(game.fingerprint(), game.side)).second; });
    reporting::ScoredGames scored = all_games ? reporting::all_games(personal, player.games)
                                              : reporting::test_games(personal, player.games, print_note);
    require(!scored.games.empty(), "too few games: none of the ", player.games.size(),
            " falls in the model's test split; if it has not seen them, add --all-games");
    require(!own_move_places(scored.games, min_ply).empty(), in_quotes(player.name),
            " made no move from ply ", min_ply, " on in the scored games; lower --min-ply");
    if (scored.fairness == reporting::Fairness::seen) std::cerr << "warning: " << scored.warning << '\n';
    return scored;
  }

  [[nodiscard]] reporting::StyleFindings study_style(Device& device, const chess::Player& player) const {
    reporting::StyleStudy study(device, io::load_safetensors(encoder), player, max_games, compute.seed);
    ProgressBar bar;
    io::players_in(candidates, games.inputs.strict, bar.listeners())
        .run("enrolling", 1, [&](const chess::Player& other, const OnNote&) -> io::PlayerOutcome {
          if (study.add(other)) return {};
          return {io::PlayerOutcome::left_out, "too few games: " + in_quotes(other.name)};
        });
    return study.finish();
  }
};

}  // namespace

void add_report(CLI::App& app) {
  add_command<ReportCommand>(app, "report", "Write an HTML page on how a player plays");
}

}  // namespace cli
