// The jobs that touch no file. A browser has these.
#include "maniera/backend/cpu.hpp"
#include "maniera/maia/any_maia.hpp"
#include "maniera/maia/model_files.hpp"
#include "maniera/maia/tune_on_games.hpp"
#include "tuning.hpp"

namespace maniera::c {
namespace {

#if defined(__EMSCRIPTEN__)
/// A Maia-3 would train for hours in a browser, and its kernels would add to every download.
using Tunable = Maia<Cpu>;
#else
using Tunable = AnyMaia<Cpu>;
#endif

struct Buffer {
  using Handle = maniera_buffer;
  static constexpr const char* noun = "buffer";

  std::string bytes;
};

Weights model_in(const maniera_bytes& file) {
  const Bytes bytes(file, "the model");
  return parse_model(bytes.content, bytes.name);
}

}  // namespace
}  // namespace maniera::c

using namespace maniera;

maniera_status maniera_model_load_memory(const maniera_bytes* file, const maniera_options* options,
                                         maniera_model** model) {
  return c::give_model(model, options,
                       [file](const OnNote&) { return c::model_in(c::needed(file, "file")); });
}

maniera_status maniera_games_read_memory(const maniera_bytes* files, size_t count, const char* player,
                                         const maniera_listeners* listeners, maniera_games** games) {
  return c::give(games, [&] {
    std::vector<io::FileInMemory> inputs;
    for (const maniera_bytes& file : c::array(files, count, "files")) {
      const c::Bytes bytes(file, "the games");
      inputs.push_back({bytes.content, bytes.name});
    }
    return c::read_games(inputs, player, listeners);
  });
}

maniera_status maniera_games_describe(const maniera_games* games, const char** player, size_t* count) {
  return c::guard([&] {
    const std::shared_ptr<c::Games> own = c::find<c::Games>(games);
    c::needed(player, "player") = own->name.c_str();
    c::needed(count, "count") = own->games.size();
  });
}

maniera_status maniera_finetune_memory(const maniera_games* games, const maniera_bytes* base,
                                       const maniera_recipe* recipe, const maniera_options* options,
                                       maniera_report* report, maniera_buffer** model) {
  return c::give(model, [&] {
    maniera_report& result = c::needed(report, "report");
    const c::Options checked(options, cpu::Precision::automatic);
    precondition(c::or_defaults(recipe).resumes == 0, "a run in memory has no checkpoint to resume from");
    const Weights start = c::model_in(c::needed(base, "base"));
    require(PolicyChoice<c::Tunable> || !is_maia3(start), start.source,
            " is a Maia-3, which a browser can play but not fine-tune; start from a Maia");
    const std::shared_ptr<c::Games> own = c::find<c::Games>(games);
    require_games_to_split(own->games);
    Cpu cpu(checked.threads, checked.precision);
    const Tuned tuned = tune_in_memory<Cpu, c::Tunable>(
        cpu, start, own->games, c::tuning_of(c::or_defaults(recipe)), checked.listeners);
    result = c::report_of(tuned.report);
    return std::make_shared<c::Buffer>(c::Buffer{io::serialise_safetensors(tuned.weights)});
  });
}

maniera_status maniera_buffer_bytes(const maniera_buffer* buffer, maniera_bytes* bytes) {
  return c::guard([&] {
    const std::shared_ptr<c::Buffer> own = c::find<c::Buffer>(buffer);
    c::needed(bytes, "bytes") = {own->bytes.data(), own->bytes.size(), nullptr};
  });
}
