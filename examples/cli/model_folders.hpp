// Where the program keeps models: those it ships, and those it has downloaded.
#pragma once

#include <cstdlib>
#include <string>

#include "maniera/io/file.hpp"

namespace cli {

inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Beside an installed program, or else in the checkout that it was built from.
inline maniera::io::Path shipped_models() {
  const maniera::io::Path installed =
      maniera::system::executable_path().parent_path().parent_path() / "share/maniera/models";
  return maniera::io::is_folder(installed) ? installed : MANIERA_MODELS;
}

inline maniera::io::Path shipped_base() { return shipped_models() / "base-small.safetensors"; }

/// Empty if the user has no home.
inline maniera::io::Path cache_folder() {
  if (const std::string chosen = environment("MANIERA_CACHE"); !chosen.empty()) return chosen;
  if (const std::string cache = environment("XDG_CACHE_HOME"); !cache.empty()) return cache + "/maniera";
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/maniera";
}

}  // namespace cli
