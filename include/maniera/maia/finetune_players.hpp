// A personal model for each of many players, in one call. It needs the CMake target maniera::download.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "maniera/io/many_players.hpp"
#include "maniera/maia/finetune_player.hpp"

namespace maniera {

/// Hears of each model in the players' order, on the first rank. One that was there already has no report.
using OnPersonalModel = std::function<void(const std::string& player, const io::Path& model,
                                           const std::optional<FinetuneReport>&)>;

namespace detail {

/// All of a report but its base, for sending it between ranks.
template <class Report, class Visit, class VisitScores>
void for_each_field(Report& r, Visit visit, VisitScores visit_scores) {
  for (auto* count : {&r.train_games, &r.validation_games, &r.test_games, &r.steps, &r.resumed_steps,
                      &r.teachers, &r.pace.moves, &r.adapter.rank})
    visit(*count);
  for (auto* value : {&r.blend, &r.tilt.strength, &r.pace.correlation, &r.pace.of_clock_alone}) visit(*value);
  for (auto* number : {&r.tilt.depth, &r.rating, &r.rating_offset}) visit(*number);
  visit(r.adapter.kind);
  visit(r.learnt_from_all);
  for (auto* scores : {&r.before, &r.after, &r.without_book, &r.network_alone}) {
    for (auto* moves : {&scores->from_min_ply, &scores->with_openings, &scores->unseen}) visit_scores(*moves);
  }
}

inline std::string pack(const FinetuneReport& report) {
  std::string bytes;
  io::append_sized(bytes, report.base.string());
  for_each_field(
      report,
      [&](auto number) { io::append_sized(bytes, io::bytes_of(std::vector{static_cast<double>(number)})); },
      [&](const auto& moves) { io::append_sized(bytes, io::bytes_of(moves)); });
  return bytes;
}

inline FinetuneReport unpack_report(std::string_view bytes) {
  FinetuneReport report;
  report.base = io::take_sized(bytes);
  for_each_field(
      report,
      [&]<class T>(T& number) {
        number = static_cast<T>(io::values_of<double>(io::take_sized(bytes)).at(0));
      },
      [&](auto& moves) { moves = io::values_of<MoveMatching>(io::take_sized(bytes)); });
  return report;
}

}  // namespace detail

/// Each rank of `players` takes whole players, so the device must not have joined them. A model in `folder`
/// that this call would make again is left as it is. Progress and notes go to the listeners of `players`.
/// One Maia cannot fill a GPU, so give that several `players.side_by_side`.
template <Backend B, TunableChoice Model = Maia<B>>
io::PlayersSummary finetune_players(B& device, const io::ManyPlayers& players, const io::Path& folder,
                                    const FinetuneOptions& options = {}, const OnPersonalModel& made = {},
                                    bool handles_signals = false) {
  precondition(ranks_of(device).size() == 1, "many players need a device that has not joined other ranks");
  Bases bases = detail::checked_bases<Model>(device, options.base, players.listeners.note);
  io::make_folder(folder);
  io::check_output(folder / io::model_file_name("model"), {});
  constexpr bool has_siblings = requires { device.sibling(); };
  precondition(has_siblings || players.side_by_side == 1, "players side by side need a Device");
  // Runs side by side cannot each have the signals, so all of them look here.
  const bool shares_signals = handles_signals && players.side_by_side > 1;
  std::optional<Interrupts> interrupts;
  if (shares_signals) interrupts.emplace();
  const auto check_signals = [&] {
    require(!shares_signals || !Interrupts::requested(), ErrorKind::cancelled, "interrupted");
  };
  std::atomic<bool> is_cancelled = false;
  std::mutex bases_mutex;
  const std::thread::id caller = std::this_thread::get_id();
  const auto work = [&](chess::Player&& player, const OnNote& note) -> io::PlayerOutcome {
    check_signals();
    const io::Path out = folder / io::model_file_name(player.name);
    std::unique_lock lock(bases_mutex);
    const detail::PlayerRun run(std::move(player.games), bases, options, Ranks::alone(), note);
    lock.unlock();
    if (run.has_made(out)) return {io::PlayerOutcome::already_done};
    const bool is_caller = std::this_thread::get_id() == caller;
    const OnProgress progress = [&](const Progress& now) {
      if (is_caller && cancels(players.listeners.progress, now)) is_cancelled = true;
      if (is_cancelled) now.cancel();
      check_signals();
    };
    std::unique_ptr<B> sibling;
    if constexpr (has_siblings) {
      // The caller too, or a model's bits would depend on which thread took it.
      if (players.side_by_side > 1) sibling = device.sibling();
    }
    const Supervision supervision{
        .progress = progress, .note = note, .handles_signals = handles_signals && !shares_signals};
    return {io::PlayerOutcome::done,
            detail::pack(run.make<Model>(sibling ? *sibling : device, out, supervision))};
  };
  io::PlayersSummary summary =
      players.run("", 4, work, [&](const std::string& name, const io::PlayerOutcome& outcome) {
        if (!made) return;
        const bool is_new = outcome.status == io::PlayerOutcome::done;
        made(name, folder / io::model_file_name(name),
             is_new ? std::optional(detail::unpack_report(outcome.bytes)) : std::nullopt);
      });
  check_signals();
  return summary;
}

}  // namespace maniera
