// Keeps two runs from working on one output at once.
#pragma once

#include "maniera/backend/ranks.hpp"
#include "maniera/core/file_lock.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/io/file.hpp"

namespace maniera::io {

/// The first rank holds it for all.
class OutputLock {
 public:
  /// A run that adds to the output can wait for its turn. One that would replace it is refused.
  enum IfTaken : bool { refuse, wait };

  explicit OutputLock(const Path& output, Ranks& ranks = Ranks::alone(), IfTaken if_taken = refuse,
                      const OnNote& note = {})
      : lock_(output.parent_path() / concat('.', output.filename().string(), ".lock")) {
    bool is_ours = !ranks.is_first() || lock_.acquire(false);
    if (!is_ours && if_taken == wait) {
      tell(note, "waiting for another run that is writing ", display(output));
      is_ours = lock_.acquire(true);
    }
    require(ranks.exchange(is_ours ? "" : "taken")[0].empty(), ErrorKind::file, "another run is writing ",
            display(output), "; wait for it to end, or choose another name");
  }

 private:
  system::FileLock lock_;
};

}  // namespace maniera::io
