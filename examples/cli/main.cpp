// The maniera program. Exit status: 0, 1 for bad input, 2 for bad usage.
#include <exception>
#include <iostream>
#include <new>

#include "style_options.hpp"

namespace {

/// A chess GUI may pass no arguments. It is known by what it does instead: it writes to a pipe.
bool is_started_by_gui(int argc) {
  return argc == 1 && !maniera::system::is_terminal(stdin) && std::cin.peek() != EOF;
}

int complain(std::string_view message, int status) {
  std::cerr << "maniera: " << maniera::printable(message) << '\n';
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Learns how one person plays chess.", "maniera");
  app.set_version_flag("--version", MANIERA_VERSION);
  app.require_subcommand(0, 1);
  cli::add_games(app);
  cli::add_predict(app);
  cli::add_evaluate(app);
  cli::add_finetune(app);
  cli::add_uci(app);
  cli::add_export(app);
  cli::add_identify(app);
  cli::add_report(app);
  cli::add_doctor(app);
  cli::add_profile(app);
  CLI::App& style = *app.add_subcommand("style", "Train and use the style encoder")->require_subcommand(1);
  cli::add_style_train(style);
  cli::add_style_embed(style);
  cli::add_style_enroll(style);
  cli::add_style_evaluate(style);
  try {
    if (is_started_by_gui(argc)) {
      app.parse("uci");
    } else {
      app.parse(argc, argv);
    }
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain(maniera::concat(error.what(), " (see --help)"), 2);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return 2;
  }
  return std::cout.flush() ? 0 : complain("cannot write to standard output", 1);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", 1);
  } catch (const std::exception& error) {
    return complain(error.what(), 1);
  }
}
