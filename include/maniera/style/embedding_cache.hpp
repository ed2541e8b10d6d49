// The vectors of players who have been embedded, so that another run need not do them again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "maniera/io/bytes.hpp"
#include "maniera/io/safetensors.hpp"

namespace maniera::style {

/// One player's rows, each with a number: its game's, or how many games it is the mean of.
struct Embedded {
  std::vector<std::uint32_t> numbers;
  std::vector<float> vectors;

  [[nodiscard]] std::string pack() const {
    std::string bytes;
    io::append_sized(bytes, io::bytes_of(numbers));
    io::append_sized(bytes, io::bytes_of(vectors));
    return bytes;
  }
  static Embedded unpack(std::string_view& rest) {
    return {io::values_of<std::uint32_t>(io::take_sized(rest)), io::values_of<float>(io::take_sized(rest))};
  }
};

/// By a digest of the games, the encoder and the settings.
using EmbeddingCache = std::map<std::uint64_t, Embedded>;

/// `encoder` is the checksum of the one that made it.
inline void save_cache(const io::Path& path, const EmbeddingCache& cache, const std::string& encoder = "") {
  std::string bytes;
  for (const auto& [digest, embedded] : cache) {
    io::append_sized(bytes, format_number(digest));
    bytes += embedded.pack();
  }
  io::TensorFile file{{{"kind", "embedding cache"}, {"encoder", encoder}}, {}};
  if (!bytes.empty()) file.tensors["players"] = {"U8", {std::ssize(bytes)}, std::move(bytes)};
  io::write_tensor_file(path, std::move(file));
}

/// Empty for a cache of release 0.1.
inline std::string encoder_of_cache(const io::Path& path) {
  return io::read_tensor_file(path).metadata["encoder"];
}

inline EmbeddingCache load_cache(const io::Path& path) {
  io::TensorFile file = io::read_tensor_file(path);
  Weights{io::display(path), file.metadata, {}}.expect_kind("embedding cache");
  EmbeddingCache cache;
  for (std::string_view rest = file.tensors["players"].bytes; !rest.empty();) {
    const std::uint64_t digest = parse_number<std::uint64_t>(io::take_sized(rest)).value_or(0);
    cache[digest] = Embedded::unpack(rest);
  }
  return cache;
}

}  // namespace maniera::style
