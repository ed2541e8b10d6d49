// Opens a model in either format, told by content. Links zlib and zstd; safetensors.hpp alone does not.
#pragma once

#include <string>
#include <vector>

#include "maniera/io/compressed.hpp"
#include "maniera/io/lc0.hpp"
#include "maniera/io/safetensors.hpp"

namespace maniera::io {

inline Weights load_weights(const Path& path) {
  constexpr std::size_t largest_network = std::size_t{256} << 20;
  require(path != "-", "a model must be a file, not standard input");
  if (detail::looks_like_safetensors(InputFile(path).peek(9))) return load_safetensors(path);
  return parse_lc0(read_all(*open_decompressed(path), display(path), largest_network), display(path));
}

inline std::optional<std::string> model_name(const Path& file) {
  return stem_if(file, {".safetensors", ".pb"});
}

/// A file stands for itself, and a folder for its .safetensors and .pb.gz files.
inline std::vector<Path> model_files(const Path& path) {
  if (!is_folder(path)) return {path};
  std::vector<Path> files = list_folder(path);
  std::erase_if(files, [](const Path& file) { return !model_name(file); });
  require(!files.empty(), "no .safetensors or .pb.gz models in ", display(path));
  return files;
}

}  // namespace maniera::io
