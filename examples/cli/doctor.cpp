// maniera doctor: checks every kernel of this machine against the reference back end.
#include "options.hpp"

namespace cli {
namespace {

struct DoctorCommand {
  bool quick = false;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    app.add_flag("--quick", quick, "Only the checks that run before a GPU's first use");
    compute.declare(app);
  }

  void run() const {
    const bool excludes_gpu = compute.excludes_gpu();
    const std::optional<std::string> obstacle = check::gpu_obstacle();
    if (obstacle && compute.device == "cuda") fail("cannot use a GPU: ", *obstacle);
    const check::Comparison compare(quick ? check::Depth::quick : check::Depth::full);
    Json paths = Json::array();
    Index failed = 0;
    const auto record = [&](const std::string& name, const std::vector<check::Finding>& findings) {
      paths.push_back(summarise(name, findings));
      failed += std::ssize(paths.back()["failed"]);
    };
    if (compute.device != "cuda") {
      Device device(compute.threads, nullptr, {}, compute.cpu_precision().value_or(cpu::Precision::fp32));
      const std::string name = device.name();
      record(name, examine_cpu(device, compare));
    }
    for (const cuda::Options& options :
         obstacle || excludes_gpu ? std::vector<cuda::Options>{} : chosen_paths()) {
      Device device(compute.threads, check::open_unchecked_gpu(options));
      record(device.name(), compare(device, options.precision));
    }

    const std::optional<std::string> missing = check::missing_gpu_library();
    if (compute.json) {
      print_json({{"paths", paths},
                  {"failed", failed},
                  {"no_gpu_because", obstacle ? Json(*obstacle) : Json()},
                  {"missing_library", missing ? Json(*missing) : Json()}});
    } else {
      if (obstacle) std::cout << "no GPU: " << *obstacle << '\n';
      if (missing) std::cout << *missing << '\n';
    }
    require(failed == 0, count_of(failed, "check"), " failed");
  }

  /// Unless a precision is named, in that of training too.
  [[nodiscard]] std::vector<check::Finding> examine_cpu(Device& device,
                                                        const check::Comparison& compare) const {
    std::vector<check::Finding> findings = compare(device, device.host().precision());
    if (compute.cpu_precision()) return findings;
    device.host().set_precision(cpu::Precision::automatic);
    for (check::Finding& finding : compare(device, cpu::Precision::automatic)) {
      finding.name += ", in the precision auto";
      findings.push_back(std::move(finding));
    }
    return findings;
  }

  /// All that --precision and --kernels leave.
  [[nodiscard]] std::vector<cuda::Options> chosen_paths() const {
    std::vector<cuda::Options> paths = check::all_gpu_paths();
    std::erase_if(paths, [&](const cuda::Options& path) {
      return path.precision != compute.gpu_precision().value_or(path.precision) ||
             path.kernels != compute.kernels.value_or(path.kernels);
    });
    return paths;
  }

  [[nodiscard]] Json summarise(const std::string& name, const std::vector<check::Finding>& findings) const {
    if (!compute.json) std::cout << check::describe(name, findings) << std::flush;
    Json failed = Json::array();
    for (const check::Finding& finding : findings) {
      if (!finding.passed())
        failed.push_back(
            {{"check", finding.name}, {"error", finding.error}, {"tolerance", finding.tolerance}});
    }
    return {{"device", name}, {"checks", findings.size()}, {"failed", failed}};
  }
};

}  // namespace

void add_doctor(CLI::App& app) {
  add_command<DoctorCommand>(app, "doctor", "Check this machine's kernels against the reference");
}

}  // namespace cli
