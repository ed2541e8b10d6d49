// Makes a model of tensors that come without our settings: a state dict, or one of ours that lost them in
// Python.
#pragma once

#include <string>
#include <utility>

#include "maniera/io/maia3_import.hpp"

namespace maniera::io {

inline Weights recognise_model(Weights file) {
  if (is_upstream_maia3(file)) return import_maia3(std::move(file));
  require(!file.has_part("persona.") && !file.has_part("adapter."), file.source,
          " has lost the metadata that its teacher or adapter needs; save it with the original's metadata");
  const bool is_maia3 = file.tensors.contains("stem.templates");
  require(is_maia3 || file.tensors.contains("policy.block.conv.weight"), file.source,
          " does not hold the tensors of a Maia or a Maia-3",
          file.tensors.empty()
              ? "; a checkpoint must have them under 'model_state_dict', 'state_dict' or 'model'"
              : "; its first is " + in_quotes(file.tensors.begin()->first));
  const auto size = [&](const std::string& name) {
    require(file.tensors.contains(name), file.source, " lacks the tensor '", name, "'");
    return file.tensors.at(name).shape.channels();
  };
  Index blocks = 0;
  while (file.has_part(concat("blocks.", blocks, '.'))) ++blocks;
  file.metadata = {{"edited", "true"}};
  if (is_maia3) {
    const Index templates = file.tensors.at("stem.templates").shape.rows();
    Maia3Config{size("norm.gamma"),
                blocks,
                size("blocks.0.codes.out.bias") / templates,
                size("blocks.0.mlp.up.bias"),
                templates,
                size("blocks.0.codes.hidden.bias"),
                file.has_part("blocks.0.codes.place.") ? size("blocks.0.codes.place.bias") : 0,
                size("stem.rating_vector.weight")}
        .write_to(file.metadata);
    Maia3Config::of(file).write_license(file.metadata);
    return file;
  }
  file.metadata.insert({{"kind", "maia"},
                        {"channels", format_number(size("stem.conv.weight"))},
                        {"blocks", format_number(blocks)},
                        {"se_channels", format_number(size("blocks.0.se.squeeze.bias"))},
                        {"value_channels", format_number(size("value.block.conv.weight"))},
                        {"value_hidden", format_number(size("value.hidden.bias"))}});
  return file;
}

}  // namespace maniera::io
