// The maniera program. Exit status: 0, 1 for bad input, 2 for bad usage, 128 + the signal if interrupted.
#include <csignal>
#include <exception>
#include <iostream>
#include <new>

#include "maniera/core/interrupt.hpp"
#include "style_options.hpp"

namespace {

/// A chess GUI may pass no arguments. It is known by what it does instead: it writes to a pipe.
bool is_started_by_gui(int argc) {
  return argc == 1 && !maniera::system::is_terminal(stdin) && std::cin.peek() != EOF;
}

int run(int argc, char** argv) {
  CLI::App app("Learns how one person plays chess.", "maniera");
  app.set_version_flag("--version", MANIERA_VERSION);
  app.require_subcommand(0, 1);
  cli::add_games(app);
  cli::add_predict(app);
  cli::add_evaluate(app);
  cli::add_finetune(app);
  cli::add_pretrain(app);
  cli::add_prepare(app);
  cli::add_simulate(app);
  cli::add_uci(app);
  cli::add_export(app);
  cli::add_identify(app);
  cli::add_report(app);
  cli::add_analyse(app);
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
    return cli::job::end(2, maniera::concat(error.what(), " (see --help)"));
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return 2;
  }
  const bool written = std::cout.flush() || !cli::job::ranks().is_first();
  return written ? cli::job::end(0) : cli::job::end(1, "cannot write to standard output");
}

}  // namespace

int main(int argc, char** argv) {
#if defined(SIGXFSZ)
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size should be an error like a full disk.
#endif
  maniera::name_of_setting = [](std::string_view key) { return cli::flag_of(std::string(key)); };
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    return cli::job::end(1, "out of memory");
  } catch (const std::exception& error) {
    return cli::job::end(maniera::Interrupts::requested() ? 128 + maniera::Interrupts::signal() : 1,
                         error.what());
  }
}
