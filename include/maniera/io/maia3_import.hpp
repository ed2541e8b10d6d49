// From the tensors of a Maia-3 as its authors name them, whose shapes are its only configuration, to ours.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "maniera/chess/maia3_config.hpp"
#include "maniera/chess/square_tokens.hpp"

namespace maniera {

inline bool is_upstream_maia3(const Weights& file) {
  return std::ranges::any_of(file.tensors, [](const auto& entry) {
    return entry.first.ends_with("token_projection.weight") ||
           entry.first.ends_with("elo_embedding_low.weight");
  });
}

namespace detail {

/// The columns [first, first + count) of a matrix, as rows.
inline HostTensor transposed(const HostTensor& matrix, Index first, Index count) {
  constexpr Index band = 16;
  const Index rows = matrix.shape[0], columns = matrix.shape[1];
  HostTensor result{{count, rows}, std::vector<float>(count * rows)};
  for (Index top = 0; top < rows; top += band) {
    for (Index column = 0; column < count; ++column) {
      for (Index row = top; row < std::min(top + band, rows); ++row)
        result.values[column * rows + row] = matrix.values[row * columns + first + column];
    }
  }
  return result;
}

class Maia3Importer {
 public:
  explicit Maia3Importer(Weights file) : theirs_{file.source, {}, {}}, ours_{file.source, {}, {}} {
    // A tensor with several names is stored under one, which the metadata gives for the others.
    for (const auto& [name, stored] : file.metadata) {
      if (file.tensors.contains(stored)) adopt(name, file.tensors.at(stored));
    }
    for (auto& [name, tensor] : file.tensors) adopt(name, std::move(tensor));
    read_sizes();
    read_stem();
    for (Index i = 0; i < config_.blocks; ++i)
      read_block(concat("transformer.layers.", i, '.'), concat("blocks.", i, '.'));
    read_heads();
    // The output for thinking time may never have been trained, and upstream does not use it.
    std::erase_if(theirs_.tensors, [](const auto& entry) { return entry.first.starts_with("fc_ponder"); });
    if (!theirs_.tensors.empty())
      fail(theirs_.source, " has the tensor ", in_quotes(theirs_.tensors.begin()->first),
           ", which Maia-3 has not");
    config_.write_to(ours_.metadata);
    config_.write_license(ours_.metadata);
  }

  Weights take() { return std::move(ours_); }

 private:
  static constexpr const char* templates = "gab_shared_weight";

  /// Wrappers for training put words before the names. The templates have two spellings, and a name in each
  /// block too.
  void adopt(std::string name, HostTensor tensor) {
    for (const std::string_view wrapper : {"model.", "module.", "_orig_mod.", "module."}) {
      if (name.starts_with(wrapper)) name.erase(0, wrapper.size());
    }
    require(name.find("abs_pe") == std::string::npos && name.find("relative_bias") == std::string::npos,
            theirs_.source, " has ", in_quotes(name),
            ": ablations of Maia-3 with position codes are not supported");
    const bool is_tied =
        name == "smolgen_shared_weight" || name.ends_with(".smolgen_weight") || name.ends_with(".gab_weight");
    const auto [entry, is_new] = theirs_.tensors.try_emplace(is_tied ? templates : name);
    require(is_new || entry->second == tensor, theirs_.source, ": ", in_quotes(name),
            " differs from a tensor that it should be tied to");
    entry->second = std::move(tensor);
  }

  [[nodiscard]] Shape matrix_shape(const std::string& name) const {
    const auto found = theirs_.tensors.find(name);
    require(found != theirs_.tensors.end(), theirs_.source, " lacks the tensor '", name, "'");
    require(found->second.shape.rank() == 2, theirs_.source, ": '", name, "' is not a matrix");
    return found->second.shape;
  }

  void read_sizes() {
    const std::string block = "transformer.layers.0.", place = block + "self_attn.sm1.weight";
    Maia3Config& c = config_;
    c.channels = matrix_shape("token_projection.weight")[0];
    c.rating_width = matrix_shape("elo_embedding_low.weight")[1];
    c.templates = matrix_shape(templates)[1];
    c.heads = std::max<Index>(1, matrix_shape(block + "self_attn.sm3.weight")[0] / c.templates);
    c.summary_width = matrix_shape(block + "self_attn.sm2.weight")[0];
    c.square_summary = theirs_.tensors.contains(place) ? matrix_shape(place)[0] : 0;
    c.mlp_width = matrix_shape(block + "linear1.weight")[0];
    c.blocks = 1;
    while (theirs_.has_part(concat("transformer.layers.", c.blocks, '.'))) ++c.blocks;
  }

  HostTensor pop(const std::string& name, const Shape& shape) {
    std::ignore = theirs_.tensor(name, shape);
    return std::move(theirs_.tensors.extract(name).mapped());
  }

  /// PyTorch has a row for each output, and we for each input.
  void read_matrix(const std::string& from, const std::string& to, Index in, Index out) {
    ours_.tensors[to] = transposed(pop(from, {out, in}), 0, in);
  }

  void read_linear(const std::string& from, const std::string& to, Index in, Index out) {
    read_matrix(from + ".weight", to + ".weight", in, out);
    ours_.tensors[to + ".bias"] = pop(from + ".bias", {out});
  }

  void read_layer_norm(const std::string& from, const std::string& to, Index width) {
    ours_.tensors[to + ".gamma"] = pop(from + ".weight", {width});
    ours_.tensors[to + ".beta"] = pop(from + ".bias", {width});
  }

  void read_stem() {
    const Index width = config_.channels, ratings = 2 * config_.rating_width,
                all = chess::SquareTokens::features;
    const Index pieces = matrix_shape("token_projection.weight")[1] - ratings;
    require(pieces % 12 != 3, theirs_.source, " is a Maia-3 that takes the clocks, which is not supported");
    require(pieces > 0 && pieces % 12 == 0 && pieces <= all, theirs_.source, " takes ", pieces,
            " values for a square; Maia-3 is supported with 12 for each of up to 8 positions");
    const HostTensor projection = pop("token_projection.weight", {width, pieces + ratings});
    // With fewer positions, the older ones get no weight.
    HostTensor& of_pieces = ours_.tensors["stem.pieces.weight"] = transposed(projection, 0, pieces);
    of_pieces.values.insert(of_pieces.values.begin(), (all - pieces) * width, 0);
    of_pieces.shape = {all, width};
    ours_.tensors["stem.ratings.weight"] = transposed(projection, pieces, ratings);
    ours_.tensors["stem.ratings.bias"] = pop("token_projection.bias", {width});

    // It is "low" whose share grows with the rating.
    HostTensor& ends = ours_.tensors["stem.rating_vector.weight"] = {{2, config_.rating_width}, {}};
    for (const char* name : {"elo_embedding_low.weight", "elo_embedding_high.weight"})
      std::ranges::copy(pop(name, {1, config_.rating_width}).values, std::back_inserter(ends.values));
    read_matrix(templates, "stem.templates", config_.templates, 4096);
  }

  void read_block(const std::string& from, const std::string& to) {
    const Maia3Config& c = config_;
    const std::string attention = from + "self_attn.";
    if (c.square_summary > 0)
      read_linear(attention + "sm1", to + "codes.place", c.channels, c.square_summary);
    read_linear(attention + "sm2", to + "codes.hidden",
                c.square_summary > 0 ? 64 * c.square_summary : c.channels, c.summary_width);
    read_layer_norm(attention + "ln1", to + "codes.hidden_norm", c.summary_width);
    read_linear(attention + "sm3", to + "codes.out", c.summary_width, c.heads * c.templates);
    read_layer_norm(attention + "ln2", to + "codes.out_norm", c.heads * c.templates);
    read_matrix(attention + "mha.in_proj_weight", to + "attention.qkv.weight", c.channels, 3 * c.channels);
    read_matrix(attention + "mha.out_proj.weight", to + "attention.out.weight", c.channels, c.channels);
    read_linear(from + "linear1", to + "mlp.up", c.channels, c.mlp_width);
    read_linear(from + "linear2", to + "mlp.down", c.mlp_width, c.channels);
    for (const char* norm : {"norm1", "norm2"})
      ours_.tensors[to + norm + ".gamma"] = pop(from + norm + ".weight", {c.channels});
  }

  void read_heads() {
    const Index width = config_.channels;
    read_layer_norm("transformer.norm", "norm", width);
    read_matrix("proj_sq_from.weight", "policy.from.weight", width, width);
    read_matrix("proj_sq_to.weight", "policy.to.weight", width, width);
    read_matrix("promo_bias_proj.weight", "policy.promotion.weight", width, 4);
    read_layer_norm("last_ln", "value.norm", width);
    read_linear("fc_value_hid", "value.hidden", width, width);
    read_linear("fc_value", "value.logits", width, 3);
    // Theirs go from a loss to a win.
    for (const char* name : {"value.logits.weight", "value.logits.bias"}) {
      std::vector<float>& values = ours_.tensors[name].values;
      for (std::size_t i = 0; i < values.size(); i += 3) std::swap(values[i], values[i + 2]);
    }
  }

  Weights theirs_, ours_;
  Maia3Config config_;
};

}  // namespace detail

/// A tensor that is missing, left over or of another shape is refused by name.
inline Weights import_maia3(Weights file) { return detail::Maia3Importer(std::move(file)).take(); }

}  // namespace maniera
