// The same work for each of many players, shared out among the ranks. One player's failure stops no other.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "game_inputs.hpp"
#include "maniera/core/interrupt.hpp"
#include "progress_bar.hpp"

namespace cli {

struct Outcome {
  enum Status : std::uint8_t { done, already_done, left_out, failed };

  Status status = done;
  /// What the work made, or else the reason why it made nothing.
  std::string bytes{};
  std::string warnings{};
};

class ManyPlayers {
 public:
  using Work = std::function<Outcome(const chess::Player&)>;
  using Collect = std::function<void(const std::string& name, Outcome&&)>;

  ManyPlayers(std::vector<io::PlayerSource> sources, bool strict)
      : sources_(std::move(sources)), strict_(strict) {}

  /// The ranks meet after `each_at_once` players each. The first rank then collects those that are done or
  /// were already, in their order, and now and then calls save().
  void run(std::string_view stage, Index each_at_once, const Work& work, const Collect& collect,
           const std::function<void()>& save = {}) {
    Ranks& ranks = job::ranks();
    const Index count = std::ssize(sources_);
    const Index round = ranks.size() == 1 ? 1 : each_at_once * ranks.size();
    auto saved_at = std::chrono::steady_clock::now();
    for (Index first = 0; first < count; first += round) {
      const Index end = std::min(first + round, count);
      std::string mine;
      for (Index number = first + ranks.rank(); number < end; number += ranks.size()) {
        if (!stage.empty()) report(bar_.listener(), {stage, number, count});
        pack(attempt(sources_[number], work), mine);
      }
      const std::vector<std::string> packed = ranks.exchange(mine);
      std::vector<std::string_view> rests(packed.begin(), packed.end());
      for (Index number = first; number < end; ++number)
        note(sources_[number].name, unpack(rests[(number - first) % ranks.size()]), collect);
      if (!save || !ranks.is_first() ||
          std::chrono::steady_clock::now() - saved_at < std::chrono::seconds(15))
        continue;
      save();
      saved_at = std::chrono::steady_clock::now();
    }
    if (!stage.empty()) report(bar_.listener(), {stage, count, count});
  }

  [[nodiscard]] Index done() const { return done_; }
  [[nodiscard]] Index already_done() const { return already_done_; }
  [[nodiscard]] Json summary() const {
    return {{"done", done_}, {"already_done", already_done_}, {"failed", failures_}};
  }

  /// Call it last, once the others' results are safe and told.
  void fail_if_any_did() const {
    job::ranks().meet();
    if (failures_.empty()) return;
    fail(failures_.size(), " of ", counted(std::ssize(sources_), "player"), " failed; the first is ",
         in_quotes(failures_[0]["player"].get<std::string>()));
  }

 private:
  [[nodiscard]] Outcome attempt(const io::PlayerSource& source, const Work& work) const {
    io::ReadReport read{.strict = strict_};
    const job::Messages messages;
    Outcome outcome;
    try {
      outcome = work(io::read_player(source, read));
    } catch (const std::exception& error) {
      if (Interrupts::requested()) throw;
      outcome = {Outcome::failed, error.what()};
    }
    read.duplicates = 0;  // Collections are full of them, and they are harmless.
    outcome.warnings = warnings_of(read) + messages.text();
    return outcome;
  }

  void note(const std::string& name, Outcome&& outcome, const Collect& collect) {
    if (!outcome.warnings.empty() || outcome.status >= Outcome::left_out) bar_.end_line();
    std::cerr << outcome.warnings;
    if (outcome.status == Outcome::left_out) {
      std::cerr << "left out, " << printable(outcome.bytes) << '\n';
    } else if (outcome.status == Outcome::failed) {
      std::cerr << "failed, " << in_quotes(name) << ": " << printable(outcome.bytes) << '\n';
      failures_.push_back({{"player", name}, {"error", outcome.bytes}});
    } else {
      ++(outcome.status == Outcome::done ? done_ : already_done_);
      if (job::ranks().is_first()) collect(name, std::move(outcome));
    }
  }

  static void pack(const Outcome& outcome, std::string& bytes) {
    bytes += static_cast<char>(outcome.status);
    for (const std::string* part : {&outcome.bytes, &outcome.warnings}) io::append_sized(bytes, *part);
  }

  static Outcome unpack(std::string_view& rest) {
    require(!rest.empty(), "the ranks do not see the same players");
    const auto status = static_cast<Outcome::Status>(std::exchange(rest, rest.substr(1))[0]);
    return {status, std::string(io::take_sized(rest)), std::string(io::take_sized(rest))};
  }

  std::vector<io::PlayerSource> sources_;
  bool strict_;
  ProgressBar bar_;
  Index done_ = 0, already_done_ = 0;
  Json failures_ = Json::array();
};

}  // namespace cli
