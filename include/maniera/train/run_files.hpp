// The files of a run that makes a model: checking them before the work, and opening its checkpoint.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/io/output_lock.hpp"
#include "maniera/train/checkpoint.hpp"

namespace maniera {

struct RunSettings {
  /// Steps between checkpoints; with 0 they go by the time.
  Index checkpoint_every = 0;
  /// Whether to go on from the output's checkpoint, if there is one.
  bool resume = false;
  /// The caller's own files, such as a log, to be checked with the run's.
  std::vector<io::Path> other_outputs{};
  /// The settings that the result depends on, in the caller's words, in place of the job's own list.
  std::optional<Metadata> described_as{};
  /// As CheckpointOptions::ignored.
  std::vector<std::string> ignored{};
};

inline io::Path checkpoint_of(io::Path out) { return out += ".checkpoint"; }

/// A digest as it stands in a checkpoint and in messages.
inline std::string short_digest(std::uint64_t digest) { return concat('#', std::hex, digest >> 16); }

/// Fails now, rather than after the work, if an output cannot be written or is one of `inputs`. A run that
/// knows what else must not be replaced gives its own `check`.
template <class Check = decltype(io::check_output)>
void check_run_files(const io::Path& out, const RunSettings& settings, std::span<const io::Path> inputs,
                     Ranks& ranks, const Check& check = io::check_output) {
  require(out.extension() != ".gz" && out.extension() != ".pb" && out.extension() != ".onnx", "end ",
          Setting{"out", "the output's name"}, " in .safetensors; an export converts that for lc0 or ONNX");
  std::vector<io::Path> outputs{out, checkpoint_of(out), checkpoint_of(out) += ".old"};
  outputs.insert(outputs.end(), settings.other_outputs.begin(), settings.other_outputs.end());
  for (const io::Path& output : outputs) {
    // Every rank looks, so that all fail alike.
    check(output, inputs);
    if (ranks.is_first()) io::remove_leftovers(output);
  }
}

/// Unless it resumes, an unfinished run's checkpoint is put aside rather than overwritten.
template <class B>
Checkpoints open_checkpoints(B& device, const io::Path& out, const Metadata& identity,
                             const RunSettings& settings, const OnNote& note) {
  const io::Path path = checkpoint_of(out);
  Ranks& ranks = ranks_of(device);
  std::string machine;
  if constexpr (requires { device.name(); }) machine = device.name();
  if (ranks.size() > 1) machine += concat(" on each of ", ranks.size(), " ranks");
  if (std::error_code error; !settings.resume && ranks.is_first() && exists(path, error)) {
    rename(path, path.string() + ".old", error);
    require(!error, ErrorKind::file, "cannot put ", io::display(path), " aside: ", error.message());
    tell(note, "starting over; the unfinished run's checkpoint is now ", io::display(path), ".old");
  }
  Checkpoints checkpoints(
      path, identity,
      {settings.checkpoint_every, settings.resume, ranks.is_first(), machine, settings.ignored});
  const std::vector<std::string> steps = ranks.exchange(format_number(checkpoints.resumed_steps()));
  require(std::ranges::count(steps, steps[0]) == ranks.size(), "the ranks do not all see ", io::display(path),
          "; ", Setting{"out", "the output"}, " must be on a shared file system");
  if (checkpoints.resumed_steps() > 0) {
    tell(note, "resuming after ", count_of(checkpoints.resumed_steps(), "step"));
    if (checkpoints.earlier_machine() != machine)
      tell(note, "it ran on ", printable(checkpoints.earlier_machine()),
           " before, so the result will differ by rounding");
  } else if (settings.resume) {
    tell(note, "there is no ", io::display(path), ", so the run starts from its beginning");
  }
  return checkpoints;
}

}  // namespace maniera
