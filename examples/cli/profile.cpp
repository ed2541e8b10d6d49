// maniera profile: where a step's time goes.
#include "maniera/profile/pictures.hpp"
#include "maniera/report/workloads.hpp"
#include "options.hpp"

namespace cli {
namespace {

struct ProfileCommand {
  std::string workload, trace, svg;
  std::optional<Index> batch;
  Index steps = 5;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    const std::vector<std::string> names(profile::workload_names.begin(), profile::workload_names.end());
    app.add_option("WORKLOAD", workload, "The step to profile")->required()->check(CLI::IsMember(names));
    add_number<Index>(app, "--batch-size", batch, 1, 65'536, "Positions, or games for the style encoder");
    add_number<Index>(app, "--steps", steps, 1, 1000, "Steps to average over");
    app.add_option("--trace", trace, "Where to write the Perfetto trace (default WORKLOAD.trace.json)");
    app.add_option("--roofline", svg, "Where to write the plot (default WORKLOAD.roofline.svg)");
    compute.declare(app);
  }

  void run() {
    if (trace.empty()) trace = workload + ".trace.json";
    if (svg.empty()) svg = workload + ".roofline.svg";
    require(std::filesystem::weakly_canonical(trace) != std::filesystem::weakly_canonical(svg),
            "--trace and --roofline name the same file");
    for (const std::string& path : {trace, svg}) io::check_output_spares_games(path, {});
    Device device = compute.open_device();
    const profile::Workload work = profile::make_workload(device, workload, batch);
    const profile::Profile result = profile::measure(device, work, steps);
    for (const auto& [path, text] :
         {std::pair(trace, trace_json(result)), std::pair(svg, roofline_svg(result))}) {
      io::OutputFile file(path);
      file.write(text);
      file.commit();
    }
    compute.json ? print_document(result, work.batch) : print_table(result, work.batch);
  }

  void print_document(const profile::Profile& result, Index size) const {
    Json rows = Json::array();
    for (const profile::Row& row : result.rows) {
      rows.push_back({{"operation", row.operation},
                      {"shape", row.shape},
                      {"pass", row.backward ? "backward" : "forward"},
                      {"calls", std::lround(row.calls)},
                      {"seconds", row.seconds},
                      {"flops", row.flops},
                      {"bytes", row.bytes},
                      {"roofline_share", row.least_seconds / row.seconds}});
    }
    print_json({{"device", result.device},
                {"batch", size},
                {"step_seconds", result.unwatched_seconds},
                {"peak_flops", result.roofline.peak},
                {"bandwidth_by_bytes", result.roofline.bandwidths},
                {"operations", rows},
                {"trace", trace},
                {"roofline", svg}});
  }

  void print_table(const profile::Profile& result, Index size) const {
    const auto& bandwidths = result.roofline.bandwidths;
    std::cout << workload << " on " << result.device << ": " << fixed(1e3 * result.unwatched_seconds, 2)
              << " ms for a batch of " << size << "\nroofline: " << fixed(result.roofline.peak / 1e9, 0)
              << " GFLOP/s; " << fixed(bandwidths.begin()->second / 1e9, 0) << " GB/s from cache, "
              << fixed(bandwidths.rbegin()->second / 1e9, 0) << " from memory\n\n"
              << "operation                          pass      calls       ms  of step     MFLOP        MB  "
                 "GFLOP/s    GB/s  of roofline\n";
    for (const profile::Row& row : result.rows) {
      std::cout << concat(std::left, std::setw(35), row.label(), std::setw(8),
                          row.backward ? "backward" : "forward")
                << fixed(row.calls, 0, 7) << fixed(1e3 * row.seconds, 3, 9)
                << fixed(100 * row.seconds / result.operation_seconds, 1, 8) << '%'
                << fixed(row.flops / 1e6, 1, 10) << fixed(row.bytes / 1e6, 2, 10)
                << fixed(row.flops / row.seconds / 1e9, 1, 9) << fixed(row.bytes / row.seconds / 1e9, 1, 8)
                << fixed(100 * row.least_seconds / row.seconds, 0, 12) << "%\n";
    }
    std::cout << "\nthe operations take " << fixed(1e3 * result.operation_seconds, 2) << " ms; wrote "
              << io::display(trace) << " and " << io::display(svg) << '\n';
  }
};

}  // namespace

void add_profile(CLI::App& app) {
  add_command<ProfileCommand>(app, "profile", "Show where a step's time goes");
}

}  // namespace cli
