// maniera style evaluate: how often each method names the right player.
#include "maniera/style/benchmark.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleEvaluateCommand {
  static constexpr std::array methods{"five_moves",           "counts", "mean_board", "transformer",
                                      "transformer_whitened", "default"};

  std::string folder;
  EncoderOptions encoder;
  style::Protocol protocol;
  bool strict = false;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_players_folder(app, folder, strict);
    encoder.declare(app);
    add_number<Index>(app, "--query-games", protocol.query_games, 1, style::most_games, "Games in a query");
    add_number<Index>(app, "--reference-games", protocol.reference_games, 1, style::most_games,
                      "Games known of each candidate");
    add_count(app, "--draws", protocol.draws, 1, "Random divisions of the games to average over");
    compute.declare(app);
  }

  void run() {
    Device device = compute.open_device();
    const Weights weights = io::load_safetensors(encoder.path);
    Identifier identifier(device, weights, encoder.k.value_or(0));
    protocol.seed = compute.seed;
    style::Benchmark benchmark(device.host(), identifier, style::Roster(weights), protocol);
    ProgressBar bar;
    Index left_out = 0;
    io::players_in(folder, strict, bar.listeners())
        .run("describing", 1, [&](const chess::Player& player, const OnNote&) {
          left_out += !benchmark.add(player);
          return io::PlayerOutcome();
        });
    const std::vector<style::PlayerResult> results = benchmark.run(bar.listener());
    const Index short_of_games = std::ranges::count(results, true, &style::PlayerResult::short_of_games);
    if (left_out > 0)
      std::cerr << "left out " << count_of(left_out, "player") << " with too few usable games\n";
    if (short_of_games > 0) {
      std::cerr << "too few usable games for the protocol: smaller sets for "
                << count_of(short_of_games, "player") << '\n';
    }

    Json groups;
    for (const style::Exposure exposure :
         {style::Exposure::unseen, style::Exposure::validation, style::Exposure::seen}) {
      std::vector<style::PlayerResult> members = results;
      std::erase_if(members, [=](const style::PlayerResult& result) { return result.exposure != exposure; });
      if (!members.empty()) groups[style::name_of(exposure)] = summarise(members);
    }
    const Json document{{"players", results.size()},
                        {"accuracy", groups.front()["accuracy"]},
                        {"accuracy_of", groups.begin().key()},
                        {"k", identifier.k()},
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
    group["confidence"] = over_players(&style::PlayerResult::confidence).mean;
    group["named_when_present"] = over_players(&style::PlayerResult::named).mean;
    group["none_when_absent"] = over_players(&style::PlayerResult::rejected).mean;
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
              << " reference and " << document["query_games"] << " query games, " << document["draws"]
              << " draws\n";
    row("", [](const std::string& name, const Json& group) { return concat(group["players"], ' ', name); });
    for (const char* method : methods) {
      row(method, [&](const std::string&, const Json& group) {
        const Json& interval = group["interval"][method];
        return concat(fixed(group["accuracy"][method], 3), " (", fixed(interval[0], 2), '-',
                      fixed(interval[1], 2), ')');
      });
    }
    std::cout << "The default method:\n";
    for (const char* key : {"confidence", "named_when_present", "none_when_absent"}) {
      row(key, [&](const std::string&, const Json& group) { return fixed(group[key], 3); });
    }
  }
};

}  // namespace

void add_style_evaluate(CLI::App& style) {
  add_command<StyleEvaluateCommand>(style, "evaluate", "Measure identification on a folder of players");
}

}  // namespace cli
