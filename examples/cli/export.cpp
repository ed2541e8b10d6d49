// maniera export: a model from either format to the other.
#include "maniera/io/model_file.hpp"
#include "maniera/maia/drift.hpp"
#include "options.hpp"

namespace cli {
namespace {

struct ExportCommand {
  std::string model_path, out;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path);
    app.add_option("--out", out, "Where to save it: .pb.gz or .pb for lc0, or .safetensors")->required();
    compute.declare(app);
  }

  void run() const {
    const bool is_rounded = io::format_by_extension(out) != io::ModelFormat::safetensors;
    io::check_output_spares_games(out, std::vector<io::Path>{model_path});
    Device device = compute.open_device(Work::light);
    Weights weights = io::load_weights(model_path);
    const Maia original(device, weights);
    if (const auto ignored = weights.metadata.extract("ignored"))
      std::cerr << "left out the " << printable(ignored.mapped()) << ", which does not affect the moves\n";

    // Measured before saving, so that a model that cannot play leaves no file.
    std::optional<play::Drift> drift;
    if (is_rounded) {
      const Maia rounded(device, io::parse_lc0(io::serialise_lc0(weights), io::display(out)));
      drift = play::measure_drift(original, rounded, compute.seed);
    }
    io::save_weights(out, weights);
    print(drift);
  }

  void print(const std::optional<play::Drift>& drift) const {
    if (compute.json) {
      Json document{{"out", out}, {"format", drift ? "lc0" : "safetensors"}};
      if (drift) {
        document["drift"] = {
            {"positions", drift->positions}, {"median", drift->median}, {"largest", drift->largest}};
      }
      return print_json(document);
    }
    std::cout << "wrote " << io::display(out) << '\n';
    if (!drift) return;
    std::cout << "rounding to 16 bits moves a probability by at most " << fixed(100 * drift->largest, 3)
              << " points (median " << fixed(100 * drift->median, 3) << ") in "
              << count_of(drift->positions, "position") << '\n';
  }
};

}  // namespace

void add_export(CLI::App& app) {
  add_command<ExportCommand>(app, "export", "Convert a model to or from lc0's format");
}

}  // namespace cli
