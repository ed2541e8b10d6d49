// The whole fine-tuning job in one call: the choice of a base, downloads, checkpoints, the pipeline of
// tune.hpp, and the saved model. It needs the CMake target maniera::download.
#pragma once

#include <string>
#include <vector>

#include "maniera/io/player_games.hpp"
#include "maniera/maia/bases.hpp"
#include "maniera/maia/choose_base.hpp"
#include "maniera/maia/model_files.hpp"
#include "maniera/maia/tune.hpp"
#include "maniera/train/run_files.hpp"

namespace maniera {

struct FinetuneOptions {
  /// As Bases takes it; by default the official Maia nearest the player's rating is downloaded.
  std::string base{};
  TuneOptions tuning{};
  RunSettings run{};
};

struct FinetuneReport : TuneReport {
  /// The model that it started from.
  io::Path base;
  Index resumed_steps = 0;
};

namespace detail {

inline Metadata describe(const TuneOptions& options) {
  Metadata settings{{"recipe", options.recipe_name()},
                    {"learn_from", std::array{"automatic", "train", "all"}[options.learn_from]},
                    {"min_ply", format_number(options.min_ply)},
                    {"frozen_depth", format_number(options.frozen_depth)},
                    {"random_start", options.random_start ? "true" : "false"}};
  options.selection.write_to(settings);
  if (options.train_games) settings["train_games"] = format_number(*options.train_games);
  if (options.overrides.steps) settings["steps"] = format_number(*options.overrides.steps);
  if (options.overrides.batch_size) settings["batch_size"] = format_number(*options.overrides.batch_size);
  if (options.overrides.rate) settings["rate"] = format_number(*options.overrides.rate);
  if (options.teacher != TuneOptions::Teacher::keep)
    settings["teacher"] = options.teacher == TuneOptions::Teacher::distil ? "distil" : "none";
  if (options.search_depth) settings["search_depth"] = format_number(*options.search_depth);
  if (options.adapter.kind != AdapterChoice::automatic) settings["adapter"] = options.adapter.name();
  return settings;
}

/// A single base that is no such model fails here, before any games are read.
template <class Model, Backend B>
Bases checked_bases(B& device, const std::string& name, const OnNote& note) {
  Bases bases(name, note);
  if (bases.named().size() == 1) const Model model(device, load_base(bases.named()[0]));
  return bases;
}

/// One player's run, which knows what it would make before it makes it.
class PlayerRun {
 public:
  PlayerRun(std::vector<chess::PlayedGame> games, Bases& bases, const FinetuneOptions& options, Ranks& ranks,
            const OnNote& note)
      : options_(options), identity_(options.run.described_as.value_or(describe(options.tuning))) {
    options.tuning.check();
    // Of the games before the split, so that another seed is not told as other data.
    identity_["the data"] = concat(count_of(std::ssize(games), "game"), ' ', short_digest(digest(games)));
    options.tuning.selection.note_clockless(games, note);
    games = options.tuning.selection.filtered(std::move(games), note);
    require_games_to_split(games);
    split_ = options.tuning.split(std::move(games));
    bases_ = bases.for_player(split_.train, ranks, note);
    identity_["the base"] =
        concat(count_of(std::ssize(bases_), "model"), ' ', short_digest(bases.digest(bases_)));
    if (options.tuning.wants_teacher()) teachers_ = bases.teachers_beside(bases_, ranks, note);
    std::erase_if(teachers_, [&](const io::Path& file) {
      return bases.has_seen_any(file, split_.validation) || bases.has_seen_any(file, split_.test);
    });
    if (options.tuning.adds_persona()) persona_digest_ = hash(bases.digest(teachers_), 1);
  }

  /// Whether the model in `out` is what this run would make.
  [[nodiscard]] bool has_made(const io::Path& out) const {
    bool is_same = false;
    std::ignore = catch_error([&] { is_same = io::load_safetensors(out).text("run") == run_digest(); });
    return is_same;
  }

  template <class Model, Backend B>
  FinetuneReport make(B& device, const io::Path& out, Supervision supervision) const {
    precondition(supervision.checkpoints == nullptr, "the job opens its own checkpoints, beside its output");
    check_run_files(out, options_.run, bases_, ranks_of(device), io::check_output_spares_games);
    const io::OutputLock lock(out, ranks_of(device));
    Checkpoints checkpoints = open_checkpoints(device, out, identity_, options_.run, supervision.note);
    supervision.checkpoints = &checkpoints;
    const io::Path base = choose_base<B, Model>(device, bases_, games_for_base(split_), supervision.progress);
    Weights start = load_base(base), teacher;
    note_if_edited(start, supervision.note);
    if constexpr (PolicyChoice<Model> || TakesRatings<Model>)
      check_on_first_use(device, base, start, supervision.note);
    if ((HasPersona<Model> || PolicyChoice<Model>) && !start.has_part(persona::teacher) &&
        !is_personal(start))
      teacher =
          choose_teacher<B, Model>(device, base, teachers_, games_for_base(split_), supervision.progress);
    if (options_.tuning.wants_teacher() && teachers_.size() < 2 && is_official_maia(start) &&
        !start.has_part(persona::teacher))
      tell(supervision.note, "one Maia makes no teacher; with a folder of them as ",
           Setting{"base", "the base"}, " the model gains more");
    TuneOptions tuning = options_.tuning;
    if (tuning.distilling.cache.empty() && !io::cache_folder().empty())
      tuning.distilling.cache = io::cache_folder() / "teachers";
    Tuned tuned = visit_network_type<Model>(start, [&]<class Network>(std::type_identity<Network>) {
      return tune<B, Network>(device, std::move(start), base.filename().string(), split_, tuning, supervision,
                              std::move(teacher));
    });
    tuned.weights.metadata["run"] = run_digest();
    if (ranks_of(device).is_first())
      tuned.report.adapter.is_demanded() ? save_adapter(out, tuned.weights)
                                         : io::save_safetensors(out, tuned.weights);
    checkpoints.remove();
    return {std::move(tuned.report), base, checkpoints.resumed_steps()};
  }

 private:
  [[nodiscard]] std::string run_digest() const {
    std::uint64_t value = persona_digest_;
    for (const auto& [key, text] : identity_) value = hash(value, hash_text(key), hash_text(text));
    return short_digest(value);
  }

  const FinetuneOptions& options_;
  Metadata identity_;
  Split split_;
  std::vector<io::Path> bases_, teachers_;
  /// Apart from the identity, since a checkpoint from before models had personas serves as well.
  std::uint64_t persona_digest_ = 0;
};

}  // namespace detail

/// Saves the personal model as `out`. Ranks that have joined the device share the work.
template <Backend B, TunableChoice Model = Maia<B>>
FinetuneReport finetune_games(B& device, std::vector<chess::PlayedGame> games, const io::Path& out,
                              const FinetuneOptions& options = {}, const Supervision& supervision = {}) {
  Bases bases(options.base, supervision.note);
  return detail::PlayerRun(std::move(games), bases, options, ranks_of(device), supervision.note)
      .make<Model>(device, out, supervision);
}

/// The same from files, none of which an output may replace.
template <Backend B, TunableChoice Model = Maia<B>>
FinetuneReport finetune_player(B& device, const io::PlayerFiles& files, const io::Path& out,
                               const FinetuneOptions& options = {}, const Supervision& supervision = {}) {
  Bases bases = detail::checked_bases<Model>(device, options.base, supervision.note);
  std::vector<io::Path> inputs = io::game_files(files.paths);
  inputs.insert(inputs.end(), bases.named().begin(), bases.named().end());
  check_run_files(out, options.run, inputs, ranks_of(device), io::check_output_spares_games);
  return detail::PlayerRun(files.read(supervision.note).games, bases, options, ranks_of(device),
                           supervision.note)
      .make<Model>(device, out, supervision);
}

}  // namespace maniera
