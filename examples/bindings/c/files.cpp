// The jobs that read, write and download files.
#include "maniera/backend/cpu.hpp"
#include "maniera/maia/finetune_player.hpp"
#include "tuning.hpp"

#if __has_include(<dlfcn.h>)
#include <dlfcn.h>

namespace maniera::c {
namespace {

/// The program that loads this library may be anywhere.
[[gnu::constructor]] void find_installed_models() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(find_installed_models), &library) == 0) return;
  std::ignore = guard([&] {
    const io::Path folder = absolute(io::Path(library.dli_fname)).parent_path() / "../share/maniera/models";
    if (io::is_folder(folder)) io::chosen_models_folder() = canonical(folder);
  });
}

}  // namespace
}  // namespace maniera::c
#endif

using namespace maniera;

maniera_status maniera_set_models_folder(const char* folder) {
  return c::guard([&] {
    const io::Path path = c::text(folder, "folder");
    require(io::is_folder(path), ErrorKind::file, io::display(path), " is not a folder");
    io::chosen_models_folder() = absolute(path);
  });
}

maniera_status maniera_model_load(const char* path, const maniera_options* options, maniera_model** model) {
  return c::give_model(model, options, [path](const OnNote& note) {
    const system::QuietWrites quiet;
    const io::Path file = fetch_if_official(c::text(path, "path"), note);
    Weights weights = load_model(file);
    Cpu cpu;
    check_on_first_use(cpu, file, weights, note);
    return weights;
  });
}

maniera_status maniera_games_read(const char* const* paths, size_t count, const char* player,
                                  const maniera_listeners* listeners, maniera_games** games) {
  return c::give(games, [&] {
    std::vector<io::Path> inputs;
    for (const char* path : c::array(paths, count, "paths")) inputs.emplace_back(c::text(path, "paths"));
    return c::read_games(inputs, player, listeners);
  });
}

maniera_status maniera_finetune(const maniera_games* games, const char* base, const char* out,
                                const maniera_recipe* recipe, const maniera_options* options,
                                maniera_report* report) {
  return c::guard([&] {
    maniera_report& result = c::needed(report, "report");
    const c::Options checked(options, cpu::Precision::automatic);
    const FinetuneOptions job{.base = base != nullptr ? base : "",
                              .tuning = c::tuning_of(c::or_defaults(recipe)),
                              .run = {.resume = c::or_defaults(recipe).resumes != 0}};
    const system::QuietWrites quiet;
    Cpu cpu(checked.threads, checked.precision);
    result = c::report_of(finetune_games<Cpu, AnyMaia<Cpu>>(
        cpu, c::find<c::Games>(games)->games, c::text(out, "out"), job,
        {.progress = checked.listeners.progress, .note = checked.listeners.note}));
  });
}
