// maniera style evaluate: how often each method names the right player.
#include "maniera/style/benchmark.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleEvaluateCommand {
  static constexpr std::array methods{"five_moves",           "counts", "mean_board", "transformer",
                                      "transformer_whitened", "default"};
  static constexpr std::array colours{"white_against_white", "white_against_black"};

  PlayerFolders folders;
  std::string split = "random";
  std::optional<Index> query_games, reference_games, draws;
  EncoderOptions encoder;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    folders.declare(app);
    encoder.declare(app);
    add_word(app, "--split", split, {"random", "future"},
             "With future, a player is known by their first games and asks with their last");
    add_number<Index>(app, "--query-games", query_games, 1, style::most_games,
                      "Games in a query (100; future: 30)");
    add_number<Index>(app, "--reference-games", reference_games, 1, style::most_games,
                      "Games known of each candidate (100; future: 50)");
    add_count(app, "--draws", draws, 1, "Random divisions of the games to average over (10)");
    compute.declare(app);
  }

  void run() const {
    const bool future = split == "future";
    if (future && draws.value_or(1) > 1) throw CLI::ValidationError("--draws", "a future split has only one");
    const style::Protocol protocol{reference_games.value_or(future ? 50 : 100),
                                   query_games.value_or(future ? 30 : 100),
                                   draws.value_or(future ? 1 : 10),
                                   compute.seed,
                                   future,
                                   true};
    Device device = compute.open_device();
    const Weights weights = encoder.load();
    Identifier identifier(device, weights, encoder.k.value_or(0));
    style::Benchmark benchmark(device.host(), identifier, style::Roster(weights), protocol);
    ProgressBar bar;
    Index left_out = 0;
    folders.players(bar).run("describing", 1, [&](const chess::Player& player, const OnNote&) {
      left_out += !benchmark.add(player);
      return io::PlayerOutcome();
    });
    const std::vector<style::PlayerResult> results = benchmark.run(bar.listener());
    const auto note_count = [](Index players, const char* before, const char* after) {
      if (players > 0) std::cerr << before << count_of(players, "player") << after << '\n';
    };
    note_count(left_out, "left out ", " with too few usable games");
    note_count(std::ranges::count(results, true, &style::PlayerResult::short_of_games),
               "too few usable games for the protocol: smaller sets for ", "");
    note_count(std::ranges::count(results, false, &style::PlayerResult::asks),
               "only candidates, since the encoder trained on their games: ", "");
    note_count(std::ranges::count(results, true, &style::PlayerResult::is_undated), "the games of ",
               " have no dates, and are taken to run from the oldest to the newest");
    note_count(std::ranges::count(results, true, &style::PlayerResult::lost_undated),
               "left out some games without a date of ", "");

    Json groups;
    for (const style::Exposure exposure :
         {style::Exposure::unseen, style::Exposure::validation, style::Exposure::seen}) {
      std::vector<style::PlayerResult> members = results;
      std::erase_if(members, [=](const style::PlayerResult& result) {
        return result.exposure != exposure || !result.asks;
      });
      if (!members.empty()) groups[style::name_of(exposure)] = summarise(members);
    }
    const Json document{{"players", results.size()},
                        {"accuracy", groups.front()["accuracy"]},
                        {"accuracy_of", groups.begin().key()},
                        {"k", identifier.k()},
                        {"split", split},
                        {"reference_games", protocol.reference_games},
                        {"query_games", protocol.query_games},
                        {"draws", protocol.draws},
                        {"groups", groups}};
    compute.json ? print_json(document) : print_table(document);
  }

  [[nodiscard]] Json summarise(const std::vector<style::PlayerResult>& members) const {
    const auto over_players = [&](auto value_of) {
      std::vector<double> values(members.size());
      std::ranges::transform(members, values.begin(), value_of);
      return style::bootstrap(values, compute.seed);
    };
    Json group{{"players", members.size()}};
    for (const char* method : methods) {
      const style::Interval top1 =
          over_players([&](const style::PlayerResult& result) { return result.accuracy.at(method); });
      group["accuracy"][method] = top1.mean;
      group["interval"][method] = {top1.low, top1.high};
    }
    for (const chess::Color side : {chess::white, chess::black}) {
      std::vector<double> hits;
      for (const style::PlayerResult& result : members)
        hits.insert(hits.end(), result.by_colour[side].begin(), result.by_colour[side].end());
      group[colours[side]] = hits.empty() ? Json() : Json(style::bootstrap(hits, compute.seed).mean);
    }
    group["confidence"] = over_players(&style::PlayerResult::confidence).mean;
    group["named_when_present"] = over_players(&style::PlayerResult::named).mean;
    group["none_when_absent"] = over_players(&style::PlayerResult::rejected).mean;
    group["named_among_few"] = over_players(&style::PlayerResult::named_among_few).mean;
    group["none_among_few"] = over_players(&style::PlayerResult::rejected_among_few).mean;
    std::vector<double> own, others;
    for (const style::PlayerResult& result : members) {
      own.insert(own.end(), result.own_scores.begin(), result.own_scores.end());
      others.insert(others.end(), result.other_scores.begin(), result.other_scores.end());
      group["by_player"][result.name] = result.accuracy.at("default");
    }
    group["equal_error_rate"] = style::equal_error_rate(std::move(own), std::move(others));
    return group;
  }

  static void print_table(const Json& document) {
    const auto row = [&](const std::string& label, auto cell_of) {
      std::string line = concat(std::left, std::setw(22), label);
      for (const auto& group : document["groups"].items())
        line += concat(std::left, std::setw(21), cell_of(group.key(), group.value()));
      std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    };
    std::cout << "Top-1 (95% interval) among " << document["players"]
              << " candidates at k = " << document["k"] << ": " << document["reference_games"]
              << " reference and " << document["query_games"] << " query games, "
              << (document["split"] == "future" ? "the first and the last"
                                                : count_of(document["draws"], "draw"))
              << '\n';
    row("", [](const std::string& name, const Json& group) { return concat(group["players"], ' ', name); });
    for (const char* method : methods) {
      row(method, [&](const std::string&, const Json& group) {
        const Json& interval = group["interval"][method];
        return concat(fixed(group["accuracy"][method], 3), " (", fixed(interval[0], 2), '-',
                      fixed(interval[1], 2), ')');
      });
    }
    std::cout << "The default method:\n";
    for (const char* key : {"confidence", "named_when_present", "none_when_absent", "named_among_few",
                            "none_among_few", "equal_error_rate", colours[0], colours[1]}) {
      row(key, [&](const std::string&, const Json& group) {
        return group[key].is_null() ? "-" : fixed(group[key], 3);
      });
    }
  }
};

}  // namespace

void add_style_evaluate(CLI::App& style) {
  add_command<StyleEvaluateCommand>(style, "evaluate", "Measure identification on a folder of players");
}

}  // namespace cli
