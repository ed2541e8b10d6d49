// maniera export: a model as safetensors, in lc0's format or as ONNX.
#include "maniera/onnx/export.hpp"
#include "maniera/maia/drift.hpp"
#include "model_options.hpp"

namespace cli {
namespace {

struct ExportCommand {
  std::string model_path, out;
  ModelOptions model_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path);
    app.add_option("--out", out, "Where to save it: .pb.gz or .pb for lc0, .onnx, or .safetensors")
        ->required();
    model_options.declare(app);
    compute.declare(app);
  }

  void run() const {
    if (to_lower(out).ends_with(".onnx")) return export_onnx();
    require(io::model_name(out).has_value(), "cannot tell the format of ", io::display(out),
            ": end it in .safetensors, .pb.gz, .pb or .onnx");
    const bool is_rounded = io::format_by_extension(out) != io::ModelFormat::safetensors;
    Weights weights = open();
    Device device = compute.open_device(Work::light);
    require(!is_rounded || !is_maia3(weights),
            "lc0's format cannot hold a Maia-3; export it as .safetensors or .onnx");
    const std::vector<std::string> lost = is_rounded ? parts_of(weights) : std::vector<std::string>();
    if (is_rounded) weights = weights.without(persona::all).without(adapter::pool);
    for (const std::string& part : lost)
      std::cerr << "lc0's format cannot carry the " << part << ", so it is left out\n";
    const AnyMaia original(device, weights);
    if (const auto ignored = weights.metadata.extract("ignored"))
      std::cerr << "left out the " << printable(ignored.mapped()) << ", which does not affect the moves\n";

    // Measured before saving, so that a model that cannot play leaves no file.
    std::optional<play::Drift> drift;
    if (is_rounded) {
      const AnyMaia rounded(device, io::parse_lc0(io::serialise_lc0(weights), io::display(out)));
      drift = play::measure_drift(original, rounded, compute.seed);
    }
    io::save_weights(out, weights);
    print(drift ? "lc0" : "safetensors", drift, lost);
  }

  /// It fails if the output would replace games, the model, or a file that the model needs.
  [[nodiscard]] Weights open() const {
    io::check_output_spares_games(out, std::vector<io::Path>{model_path});
    OpenedModel model = model_options.open(model_path);
    io::check_output(out, model.needed);
    return std::move(model.weights);
  }

  void export_onnx() const {
    const Weights weights = open();
    const std::string bytes = onnx::serialise(weights);
    std::vector<std::string> lost = parts_of(weights);
    std::erase(lost, "teacher");
    if (weights.text("kind") == "style encoder") {
      lost = {"scorers that identification adds to the vectors"};
    } else {
      require_playable(weights);
    }
    for (const std::string& part : lost)
      std::cerr << "ONNX cannot carry the " << part << ", so that is left out\n";
    io::OutputFile file(out);
    file.write(bytes);
    file.commit();
    print("onnx", std::nullopt, lost);
  }

  static std::vector<std::string> parts_of(const Weights& model) {
    std::vector<std::string> parts;
    for (const char* part : ModelOptions::parts) {
      if (model.has_part(concat(persona::all, part))) parts.emplace_back(part);
    }
    if (model.has_part(adapter::pool)) parts.emplace_back("players' vectors");
    return parts;
  }

  void print(const char* format, const std::optional<play::Drift>& drift,
             const std::vector<std::string>& lost) const {
    if (compute.json) {
      Json document{{"out", out}, {"format", format}};
      if (drift) {
        document["drift"] = {
            {"positions", drift->positions}, {"median", drift->median}, {"largest", drift->largest}};
      }
      if (!lost.empty()) document["left_out"] = lost;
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
  add_command<ExportCommand>(app, "export",
                             "Convert a model to ONNX, to or from lc0's format, or merge an adapter");
}

}  // namespace cli
