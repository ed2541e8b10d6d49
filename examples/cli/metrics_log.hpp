// A training run's metrics as JSON lines.
#pragma once

#include <optional>
#include <string>

#include "options.hpp"

namespace cli {

/// The file is replaced whole for each new line, so it can be watched and is never seen cut short.
struct MetricsLog {
  std::string path, lines;

  void declare(CLI::App& app) {
    app.add_option("--metrics", path, "Write the loss and validation scores here, as JSON lines");
  }

  void check(const io::Path& out, std::span<const io::Path> inputs) const {
    if (path.empty()) return;
    require(weakly_canonical(io::Path(path)) != weakly_canonical(out),
            "--metrics and --out name the same file");
    io::check_output(path, inputs);
  }

  void add(const Json& line) {
    if (path.empty()) return;
    io::OutputFile file(path);
    file.write(lines += line.dump() + '\n');
    file.commit();
  }
};

}  // namespace cli
