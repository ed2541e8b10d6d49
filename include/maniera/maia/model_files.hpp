// Opens a whole model or an adapter, and saves an adapter as a small file against its base.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "maniera/core/hex.hpp"
#include "maniera/maia/adapter.hpp"
#include "maniera/maia/find_base.hpp"
#include "maniera/maia/teacher.hpp"

namespace maniera {

inline constexpr const char* adapter_kind = "adapter";

namespace detail {

inline bool is_adapter(const Weights& model) {
  return model.metadata.contains("kind") && model.text("kind") == adapter_kind;
}

/// An adapter's file has these settings as tensors of bytes, which take half the room.
inline constexpr std::array packed_settings{trained_games_key, "validation_games", "test_games",
                                            persona::book_counts, persona::book_habits};

inline Weights unpack_adapter(io::TensorFile file, const std::string& source) {
  for (const char* key : packed_settings) {
    std::string& text = file.metadata[key] = "";
    if (const auto packed = file.tensors.extract(key)) {
      for (const char byte : packed.mapped().bytes) append_hex(text, static_cast<std::uint8_t>(byte), 2);
    }
  }
  return io::weights_of(std::move(file), source);
}

/// The file that `needs` names by its settings `base` and `base_checksum`, in the first of `folders` that has
/// it. An empty one stands for the shipped and the downloaded models.
inline io::Path find_needed(const Weights& needs, std::string_view role,
                            const std::vector<io::Path>& folders) {
  std::optional<Error> namesake;
  for (const io::Path& folder : folders) {
    io::Path file;
    const std::optional<Error> error = catch_error([&] { file = find_base(needs, folder).file; });
    if (!error) return file;
    if (std::error_code ignored; !folder.empty() && exists(folder / needs.text("base"), ignored))
      namesake = error;
  }
  if (namesake) fail(*namesake);
  fail(ErrorKind::file, needs.source, " is an adapter, and needs ", printable(needs.text("base")),
       " for its ", role, "; put that beside it, or give its folder as ", Setting{"base", "the base"});
}

}  // namespace detail

/// As find_base(), but with nothing `named`, an adapter's base may also lie beside its `file`.
inline FoundBase find_base_of(const Weights& personal, const io::Path& file, const io::Path& named,
                              const OnNote& note = {}) {
  FoundBase found;
  const bool is_beside = named.empty() && personal.metadata.contains("adapter") &&
                         !catch_error([&] { found = find_base(personal, absolute(file).parent_path()); });
  return is_beside ? found : find_base(personal, named, note);
}

/// `personal` has an adapter's tensors, or differs from its base in settings alone. The file keeps those, and
/// names the networks that the rest comes from.
inline void save_adapter(const io::Path& path, const Weights& personal) {
  precondition((personal.has_part(adapter::all) || personal.metadata.contains("adapter")) &&
                   personal.metadata.contains("base"),
               personal.source, " was not trained as an adapter to a base that has a file");
  io::TensorFile file{personal.metadata, {}};
  file.metadata["kind"] = adapter_kind;
  // A teacher's own file says the rest.
  std::erase_if(file.metadata, [](const auto& entry) {
    const std::string& key = entry.first;
    return key.starts_with(persona::teacher) && !key.ends_with(".exponent") && !key.ends_with(".base") &&
           !key.ends_with(".base_checksum");
  });
  for (const auto& [name, tensor] : personal.tensors) {
    if (name.starts_with(adapter::all)) file.tensors[name] = io::encode(tensor, io::Precision::half);
  }
  for (const char* key : detail::packed_settings) {
    const std::vector<std::uint64_t> bytes = hex_list(personal, key, 2, "bytes");
    file.metadata.erase(key);
    if (!bytes.empty())
      file.tensors[key] = {"U8", {std::ssize(bytes)}, std::string(bytes.begin(), bytes.end())};
  }
  io::write_tensor_file(path, std::move(file));
}

struct OpenedModel {
  Weights weights;
  /// An adapter's base, and the networks of its teacher.
  std::vector<io::Path> needed{};
};

/// A whole model as it is, and an adapter merged into its base. That is `base`, or a model in that folder;
/// with none, one beside the adapter or among the shipped and the downloaded ones. Any other base is refused.
/// `left_out` are the prefixes of parts, such as persona::teacher, whose files are then not needed.
inline OpenedModel open_model(const io::Path& path, const io::Path& base = {},
                              std::span<const std::string> left_out = {}) {
  Weights model = io::load_weights(path);
  const bool is_whole = !detail::is_adapter(model);
  if (!is_whole) model = detail::unpack_adapter(io::read_tensor_file(path), model.source);
  for (const std::string& prefix : left_out) model = model.without(prefix);
  if (is_whole) return {std::move(model)};

  const io::Path beside = absolute(path).parent_path();
  const bool is_file = !base.empty() && !io::is_folder(base);
  std::vector needed{
      is_file
          ? base
          : detail::find_needed(model, "base", base.empty() ? std::vector{beside, base} : std::vector{base})};
  Weights merged = io::load_weights(needed[0]);
  require(checksum_of_values(merged) == model.text("base_checksum"), model.source, " is an adapter for ",
          printable(model.text("base")), ", and ", io::display(needed[0]), " has other weights");

  if (model.has_part(adapter::all)) merged = apply_adapter(std::move(merged), model);
  if (merged.has_part(adapter::pool)) merged = merged.without(adapter::pool);
  if (!model.has_part(persona::teacher) && merged.has_part(persona::teacher))
    merged = merged.without(persona::teacher);
  for (const std::string& prefix : persona::teachers_in(model)) {
    if (merged.has_part(prefix)) continue;
    needed.push_back(
        detail::find_needed(model.part(prefix), "teacher", {absolute(needed[0]).parent_path(), beside, {}}));
    merged.add(as_teacher(io::load_weights(needed.back()), model.text(prefix + "base")), prefix);
  }
  model.metadata["kind"] = merged.text("kind");
  std::erase_if(merged.metadata,
                [](const auto& entry) { return !entry.first.starts_with(persona::teacher); });
  merged.source = model.source;
  merged.add(std::move(model));
  std::erase_if(merged.tensors, [](const auto& entry) { return entry.first.starts_with(adapter::all); });
  return {std::move(merged), std::move(needed)};
}

inline Weights load_model(const io::Path& path, const io::Path& base = {}) {
  return open_model(path, base).weights;
}

/// A whole model from memory. An adapter needs other files, so it is refused.
inline Weights parse_model(std::string_view bytes, const std::string& source) {
  Weights model = io::parse_weights(bytes, source);
  require(!detail::is_adapter(model), source,
          " is an adapter, which needs its base; first export it as a whole .safetensors");
  return model;
}

/// A model to start from. An adapter is none, since what is made of it could not name its base.
inline Weights load_base(const io::Path& path) {
  Weights model = io::load_weights(path);
  require(!detail::is_adapter(model), model.source,
          " is an adapter; to start from it, first export it as a whole .safetensors");
  return model;
}

}  // namespace maniera
