// maniera play: one HTML file in which a browser plays as a model.
#include "maniera/report/play_page.hpp"
#include "model_options.hpp"

namespace cli {
namespace {

struct PlayCommand {
  std::string model_path;
  std::optional<std::string> out, name;
  ModelOptions model_options;
  bool json = false;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path);
    app.add_option("--out", out,
                   "Where to save the page (default: the model's name with .html, in this folder)");
    app.add_option("--name", name, "What the page calls the bot (default: the model's name)");
    model_options.declare(app);
    add_json_flag(app, json);
  }

  void run() const {
    const std::string stem = io::model_name(model_path).value_or(io::Path(model_path).filename().string());
    const io::Path page = out.value_or(stem + ".html");
    io::check_output_spares_games(page, std::vector<io::Path>{model_path});
    require(io::stem_if(page, {".html", ".htm"}).has_value(), "the page ", io::display(page),
            " must end in .html");
    const Weights weights = model_options.load(model_path);
    require_playable(weights);

    require(exists(io::shipped_page()), ErrorKind::file,
            "the page has not been built; run examples/bindings/web/build.sh, and install again if this "
            "program is an installed one");
    io::InputFile blank(io::shipped_page());
    io::OutputFile file(page);
    file.write(reporting::play_page(io::read_all(blank, 64 << 20), weights, name.value_or(stem)));
    file.commit();
    if (is_personal(weights))
      print_note("the page holds the whole personal model, so share it only if its player agrees");
    if (json) return print_json({{"out", page.string()}, {"bytes", file_size(page)}});
    std::cout << "wrote " << io::display(page) << "; open it in a browser\n";
  }
};

}  // namespace

void add_play(CLI::App& app) {
  add_command<PlayCommand>(app, "play", "Write a page on which a browser plays as a model");
}

}  // namespace cli
