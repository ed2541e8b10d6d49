// Finds the model that a personal one started from.
#pragma once

#include <algorithm>
#include <vector>

#include "maniera/io/model_file.hpp"
#include "maniera/io/model_folders.hpp"
#include "maniera/maia/provenance.hpp"

namespace maniera {

struct FoundBase {
  io::Path file;
  /// False if the caller named a model that it did not start from.
  bool is_its_own = true;
};

/// `named` is a model, a folder, or empty for the shipped and the downloaded ones. A folder is searched by
/// the checksum that `personal` records, or without one by name. A namesake with other weights is refused.
inline FoundBase find_base(const Weights& personal, const io::Path& named, const OnNote& note = {}) {
  const auto setting = [&](const char* key) {
    return personal.metadata.contains(key) ? personal.text(key) : "";
  };
  const io::Path recorded = io::Path(setting("base")).filename();
  const std::string checksum = setting("base_checksum");
  const auto is_namesake = [&](const io::Path& file) {
    return io::model_name(file) == io::model_name(recorded);
  };
  const auto is_base = [&](const io::Path& file) {
    return checksum.empty() ? file.filename() == recorded
                            : checksum_of_values(io::load_weights(file)) == checksum;
  };
  const auto refuse_namesake = [&](const io::Path& file) {
    require(checksum.empty() || !is_namesake(file), io::display(file), " has the name of the base of ",
            personal.source, ", but other weights");
  };
  if (!named.empty() && !io::is_folder(named)) {
    if (checksum.empty() ? recorded.empty() || is_namesake(named) : is_base(named)) return {named};
    refuse_namesake(named);
    tell(note, "warning: ", personal.source, " started from ",
         recorded.empty() ? "another model" : io::display(recorded), ", not ", io::display(named));
    return {named, false};
  }
  std::vector<io::Path> files;
  for (const io::Path& folder :
       named.empty() ? std::vector{io::shipped_models(), io::cache_folder()} : std::vector{named}) {
    if (io::is_folder(folder))
      std::ranges::copy_if(io::list_folder(folder), std::back_inserter(files), [&](const io::Path& file) {
        return io::model_name(file) || file.filename() == recorded;
      });
  }
  std::stable_partition(files.begin(), files.end(), is_namesake);
  for (const io::Path& file : files) {
    bool found = false;
    // Another file there need not be a model at all.
    const std::optional<Error> error = catch_error([&] { found = is_base(file); });
    if (error && is_namesake(file)) fail(*error);
    if (found) return {file};
  }
  if (!files.empty()) refuse_namesake(files[0]);
  const Setting base{"base", "the base"};
  require(!named.empty(), "give ", base, ": ", personal.source,
          " did not start from a shipped or downloaded model");
  require(!recorded.empty(), personal.source, " does not name its base; give ", base,
          " a file, not a folder");
  fail(ErrorKind::file, "cannot open ", io::display(named / recorded), ": no model there is the base of ",
       personal.source);
}

}  // namespace maniera
