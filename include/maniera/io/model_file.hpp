// Opens a model by its content and saves it by its extension. Links the compression libraries and libzip;
// safetensors.hpp alone does not.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iomanip>
#include <optional>
#include <string>
#include <vector>

#include "maniera/io/compressed.hpp"
#include "maniera/io/foreign_model.hpp"
#include "maniera/io/lc0.hpp"
#include "maniera/io/lc0_writer.hpp"
#include "maniera/io/safetensors.hpp"
#if !defined(MANIERA_NO_ARCHIVES)
#include "maniera/io/torch_file.hpp"
#endif

namespace maniera::io {

namespace detail {

inline Weights model_of(TensorFile file, const std::string& source) {
  Weights weights = weights_of(std::move(file), source);
  const bool has_settings = is_ours(weights.metadata) || weights.metadata.contains("kind");
  return has_settings ? std::move(weights) : recognise_model(std::move(weights));
}

/// PyTorch's format or lc0's. A pipe has no `bytes`.
inline Weights read_other_format(Stream& file, std::optional<std::uint64_t> bytes) {
  constexpr std::size_t largest_network = std::size_t{256} << 20;
  if (file.peek(4) == "PK\x03\x04") {
    require(bytes.has_value(), file.name(), " must be a regular file");
// PyTorch does not compress, and weights hardly shrink if someone else does.
#if defined(MANIERA_NO_ARCHIVES)
    fail(file.name(),
         " is a zip archive or a PyTorch file, which this build does not read; export it as .safetensors");
#else
    return recognise_model(read_torch_file(file, std::min(4 * *bytes + (1 << 20), largest_tensor_file - 1)));
#endif
  }
  require(file.peek(23) != "version https://git-lfs", file.name(),
          " is only Git LFS's pointer to a model; fetch the model itself with git lfs pull");
  require(!file.peek(4).starts_with("\x80\x02\x8a\n"), file.name(),
          " is in the format of PyTorch before 1.6; load and save it with a later one");
  return parse_lc0(read_decompressed(file, largest_network), file.name());
}

}  // namespace detail

/// From safetensors, ours or another's, from PyTorch's format, or from lc0's.
inline Weights load_weights(const Path& path) {
  require(path != "-", "a model must be a file, not standard input");
  InputFile file(path);
  if (detail::looks_like_safetensors(file.peek(9)))
    return detail::model_of(read_tensor_file(path, Makers::anyone), file.name());
  std::error_code error;
  const std::uint64_t bytes = file_size(path, error);
  return detail::read_other_format(file, error ? std::nullopt : std::optional(bytes));
}

/// The same from memory. `source` is what messages call it.
inline Weights parse_weights(std::string_view bytes, const std::string& source) {
  if (detail::looks_like_safetensors(bytes))
    return detail::model_of(parse_tensor_file(bytes, source, Makers::anyone), source);
  MemoryStream file(bytes, source);
  return detail::read_other_format(file, bytes.size());
}

enum class ModelFormat : std::uint8_t { safetensors, lc0, lc0_gzip };

inline ModelFormat format_by_extension(const Path& path) {
  const std::string name = to_lower(path.filename().string());
  if (name.ends_with(".safetensors")) return ModelFormat::safetensors;
  if (name.ends_with(".pb")) return ModelFormat::lc0;
  require(name.ends_with(".pb.gz"), "cannot tell the format of ", display(path),
          ": end it in .safetensors, .pb.gz or .pb");
  return ModelFormat::lc0_gzip;
}

inline void save_weights(const Path& path, const Weights& weights) {
  const ModelFormat format = format_by_extension(path);
  if (format == ModelFormat::safetensors) return save_safetensors(path, weights);
  OutputFile file(path);
  file.write(format == ModelFormat::lc0 ? serialise_lc0(weights) : gzip(serialise_lc0(weights)));
  file.commit();
}

inline std::optional<std::string> model_name(const Path& file) {
  return stem_if(file, {".safetensors", ".pb", ".pt", ".pth"});
}

/// In a folder. Other programs' PyTorch files may lie there too; a pickle comes first, and names its tensors.
inline bool is_model_file(const Path& file) {
  if (!stem_if(file, {".pt", ".pth"})) return model_name(file).has_value();
  return !is_folder(file) && InputFile(file).peek(1 << 18).find("elo_embedding") != std::string_view::npos;
}

/// A name from a game's tags must not lead out of the folder, or hide its file.
inline std::string model_file_name(std::string_view player) {
  std::string name;
  for (const char letter : player) {
    const bool unsafe = letter == '/' || letter == '\\' || letter == '%' ||
                        static_cast<unsigned char>(letter) < ' ' || (letter == '.' && name.empty());
    name +=
        unsafe ? concat('%', std::hex, std::setfill('0'), std::setw(2), int{letter}) : std::string(1, letter);
  }
  return name + ".safetensors";
}

/// The inverse: a/b for a%2fb.safetensors. A name that model_file_name() cannot have made stays as it is.
inline std::string player_of_model(const Path& file) {
  const std::string name = model_name(file).value_or(file.filename().string());
  std::string player;
  for (std::size_t i = 0; i < name.size(); ++i) {
    int code = static_cast<unsigned char>(name[i]);
    if (code == '%' && i + 2 < name.size()) {
      std::from_chars(&name[i + 1], &name[i + 3], code, 16);
      i += 2;
    }
    player += static_cast<char>(code);
  }
  return model_file_name(player) == name + ".safetensors" ? player : name;
}

/// A file stands for itself, and a folder for its .safetensors, .pb.gz and Maia-3's .pt files.
inline std::vector<Path> model_files(const Path& path) {
  if (!is_folder(path)) return {path};
  std::vector<Path> files = list_folder(path);
  std::erase_if(files, std::not_fn(is_model_file));
  require(!files.empty(), "no .safetensors or .pb.gz models in ", display(path));
  return files;
}

/// The model in a program's folder that has the program's name, or else the only one there.
inline std::optional<Path> model_beside(const Path& program) {
  if (program.empty()) return std::nullopt;
  std::vector<Path> files = list_folder(program.parent_path());
  std::erase_if(files, std::not_fn(is_model_file));
  const std::string name =
      to_utf8((program.extension() == ".exe" ? program.stem() : program.filename()).string());
  const auto is_namesake = [&](const Path& file) { return model_name(file) == name; };
  if (std::ranges::any_of(files, is_namesake)) std::erase_if(files, std::not_fn(is_namesake));
  if (files.empty()) return std::nullopt;
  require(files.size() == 1, "there are ", files.size(), " models beside ", display(program),
          " to choose from; name just one of them after the program");
  return files[0];
}

}  // namespace maniera::io
