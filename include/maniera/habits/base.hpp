// The model that stands for other players. It may download, so it links libcurl.
#pragma once

#include <string>
#include <vector>

#include "maniera/maia/bases.hpp"
#include "maniera/maia/choose_base.hpp"
#include "maniera/maia/model_files.hpp"

namespace maniera::habits {

/// `named` is what `Bases` takes. Without it, a `model` that is not personal is its own base, and a personal
/// one has that which it started from; if that cannot be found, or there is no model, the default does.
template <Backend B>
Weights base_for(B& device, const Weights* model, const std::string& named, const chess::Player& player,
                 const Listeners& listeners = {}) {
  if (model != nullptr && named.empty() && !is_personal(*model)) return *model;
  if (model != nullptr && (named.empty() || io::is_folder(named))) {
    io::Path file;
    if (!catch_error([&] { file = find_base_of(*model, model->source, named).file; })) return load_base(file);
    if (const std::string first = concat(persona::teacher, "0."); named.empty() && model->has_part(first)) {
      Weights base = model->part(first);
      base.source = printable(base.text("base"));
      return base;
    }
    tell(listeners.note, "the base of ", model->source, " is not at hand, so another stands in; name it as ",
         Setting{"base", "the base"});
  }
  const std::vector<io::Path> files =
      Bases(named, listeners.note).for_player(player.games, ranks_of(device), listeners.note);
  return load_base(choose_base<B, AnyMaia<B>>(device, files, player.games, listeners.progress));
}

}  // namespace maniera::habits
