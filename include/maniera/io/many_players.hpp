// The same work for each of many players, read one at a time and shared out among the ranks.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/core/interrupt.hpp"
#include "maniera/io/bytes.hpp"
#include "maniera/io/players.hpp"

namespace maniera::io {

struct PlayerOutcome {
  enum Status : std::uint8_t { done, already_done, left_out, failed, cancelled };

  Status status = done;
  /// What the work made, or else the reason why it made nothing.
  std::string bytes{};
  /// Of the error, if it failed or was cancelled.
  ErrorKind kind = ErrorKind::cancelled;
};

struct PlayersSummary {
  struct Failure {
    std::string player, error;
    ErrorKind kind = ErrorKind::input;
  };

  Index players = 0, done = 0, already_done = 0;
  std::vector<Failure> failures{};

  /// For a caller to whom any failure is one of the whole.
  void require_no_failure() const {
    if (failures.empty()) return;
    fail(failures.size(), " of ", count_of(players, "player"), " failed; the first is ",
         in_quotes(failures[0].player));
  }
};

struct ManyPlayers {
  /// What it notes reaches the listener on the first rank.
  using Work = std::function<PlayerOutcome(chess::Player&&, const OnNote&)>;
  using Collect = std::function<void(const std::string& name, const PlayerOutcome&)>;

  std::vector<PlayerSource> sources;
  /// Makes an error of the first game that would be skipped.
  bool strict = false;
  /// Otherwise one player's failure stops no other, and is listed in the summary. Misuse always stops.
  bool stops_at_failure = false;
  Ranks* ranks = &Ranks::alone();
  Listeners listeners{};
  /// If set, it may take games from each player before the work, or give a reason to leave them out.
  std::function<std::optional<std::string>(chess::Player&, const OnNote&)> screen{};
  /// On so many threads of each rank, which the work and `screen` must then allow. Progress and notes still
  /// reach the listeners on the caller's.
  int side_by_side = 1;

  /// The ranks meet after `each_at_once` players each. The first rank then collects those that are done or
  /// were already, in their order. It calls save() now and then, and before a cancelled run ends.
  PlayersSummary run(std::string_view stage, Index each_at_once, const Work& work,
                     const Collect& collect = {}, const std::function<void()>& save = {}) const {
    using Clock = std::chrono::steady_clock;
    precondition(side_by_side >= 1, "side_by_side must be at least 1, not ", side_by_side);
    PlayersSummary summary{std::ssize(sources)};
    const Index workers = Index{side_by_side} * ranks->size(),
                round = workers == 1 ? 1 : each_at_once * workers;
    auto saved_at = Clock::now();
    for (Index first = 0; first < summary.players; first += round) {
      const Index end = std::min(first + round, summary.players);
      const std::vector<std::string> packed = ranks->exchange(work_on_share(stage, first, end, work));
      std::vector<std::string_view> rests(packed.begin(), packed.end());
      std::optional<Error> cancellation;
      for (Index number = first; number < end; ++number) {
        PlayerOutcome outcome = receive(rests[(number - first) % ranks->size()]);
        if (outcome.status == PlayerOutcome::cancelled && !cancellation)
          cancellation.emplace(outcome.kind, outcome.bytes);
        count(sources[number].name, outcome, collect, summary);
      }
      if (save && ranks->is_first() &&
          (cancellation || Clock::now() - saved_at >= std::chrono::seconds(15))) {
        save();
        saved_at = Clock::now();
      }
      if (cancellation) fail(*cancellation);
    }
    // All is done, so there is nothing left to cancel.
    if (!stage.empty()) std::ignore = cancels(listeners.progress, {stage, summary.players, summary.players});
    return summary;
  }

 private:
  /// Without an outcome or an error, an earlier one has stopped the work.
  struct Attempt {
    std::optional<PlayerOutcome> outcome;
    std::optional<Error> error;
    std::string notes;
  };

  /// For each of this rank's players: a status, a kind, the outcome's bytes, and the notes that have yet to
  /// be heard.
  [[nodiscard]] std::string work_on_share(std::string_view stage, Index first, Index end,
                                          const Work& work) const {
    std::vector<Attempt> attempts(ceil_div(std::max<Index>(0, end - first - ranks->rank()), ranks->size()));
    std::atomic<Index> next = 0;
    std::atomic<bool> has_stopped = false;
    const auto serve = [&](std::string_view own_stage) {
      for (Index place = 0; !has_stopped && (place = next++) < std::ssize(attempts);) {
        const Attempt& own = attempts[place] =
            attempt(own_stage, first + ranks->rank() + place * ranks->size(), work);
        if (own.error && stops(*own.error)) has_stopped = true;
      }
    };
    std::vector<std::thread> helpers;
    for (Index i = 1; i < std::min<Index>(side_by_side, std::ssize(attempts)); ++i)
      helpers.emplace_back(serve, "");
    serve(stage);
    for (std::thread& helper : helpers) helper.join();

    std::string bytes;
    PlayerOutcome last_stop;
    for (Attempt& own : attempts) {
      const PlayerOutcome outcome =
          own.error ? outcome_of(*own.error) : std::move(own.outcome).value_or(last_stop);
      if (outcome.status == PlayerOutcome::cancelled) last_stop = outcome;
      bytes += {static_cast<char>(outcome.status), static_cast<char>(outcome.kind)};
      append_sized(bytes, outcome.bytes);
      append_sized(bytes, own.notes);
    }
    return bytes;
  }

  [[nodiscard]] Attempt attempt(std::string_view stage, Index number, const Work& work) const {
    Attempt own;
    const OnNote note = ranks->is_first() && side_by_side == 1
                            ? listeners.note
                            : [&](const std::string& line) { append_sized(own.notes, line); };
    own.error = catch_any_error([&] {
      if (!stage.empty()) report(listeners.progress, {stage, number, std::ssize(sources)});
      ReadReport read{.strict = strict};
      chess::Player player = read_player(sources[number], read);
      read.duplicates = 0;  // Collections are full of them, and they are harmless.
      read.tell_warnings(note);
      const std::optional<std::string> reason = screen ? screen(player, note) : std::nullopt;
      own.outcome = reason ? PlayerOutcome{PlayerOutcome::left_out, *reason} : work(std::move(player), note);
    });
    return own;
  }

  [[nodiscard]] bool stops(const Error& error) const {
    return error.kind == ErrorKind::cancelled || error.kind == ErrorKind::misuse || stops_at_failure;
  }

  [[nodiscard]] PlayerOutcome outcome_of(const Error& error) const {
    const bool is_cancelled = error.kind == ErrorKind::cancelled;
    // After a signal, the other ranks may be gone.
    if (is_cancelled ? Interrupts::requested() && ranks->size() > 1 : stops_at_failure && ranks->size() == 1)
      fail(error);
    return {stops(error) ? PlayerOutcome::cancelled : PlayerOutcome::failed, error.what(), error.kind};
  }

  PlayerOutcome receive(std::string_view& rest) const {
    require(rest.size() >= 2, "the ranks do not see the same players");
    const std::string_view head = std::exchange(rest, rest.substr(2));
    PlayerOutcome outcome{static_cast<PlayerOutcome::Status>(head[0]), std::string(take_sized(rest)),
                          static_cast<ErrorKind>(head[1])};
    for (std::string_view notes = take_sized(rest); !notes.empty() && ranks->is_first();)
      tell(listeners.note, take_sized(notes));
    return outcome;
  }

  void count(const std::string& name, const PlayerOutcome& outcome, const Collect& collect,
             PlayersSummary& summary) const {
    const OnNote note = ranks->is_first() ? listeners.note : nullptr;
    if (outcome.status == PlayerOutcome::left_out) {
      tell(note, "left out, ", printable(outcome.bytes));
    } else if (outcome.status == PlayerOutcome::failed) {
      tell(note, "failed, ", in_quotes(name), ": ", printable(outcome.bytes));
      summary.failures.push_back({name, outcome.bytes, outcome.kind});
    } else if (outcome.status != PlayerOutcome::cancelled) {
      ++(outcome.status == PlayerOutcome::done ? summary.done : summary.already_done);
      if (collect && ranks->is_first()) collect(name, outcome);
    }
  }
};

/// The players of one folder or store, for work in this process that needs all of them.
inline ManyPlayers players_in(const Path& folder, bool strict = false, const Listeners& listeners = {}) {
  return {
      .sources = list_players(folder), .strict = strict, .stops_at_failure = true, .listeners = listeners};
}

}  // namespace maniera::io
