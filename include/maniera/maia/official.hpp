// The nine official Maias: where they are, and how to know one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "maniera/core/random.hpp"
#include "maniera/core/weights.hpp"

namespace maniera {

struct OfficialMaia {
  static constexpr const char* origin =
      "https://raw.githubusercontent.com/CSSLab/maia-chess/e464f161c295f4246c2082f7b36d646d9bd14e7c/"
      "maia_weights";
  static constexpr const char* license = "GPL-3.0";

  int rating;
  const char* sha256;
  std::uint64_t signs;

  [[nodiscard]] std::string file_name() const { return concat("maia-", rating, ".pb.gz"); }
};

inline constexpr std::array<OfficialMaia, 9> official_maias{{
    {1100, "e1cf1cd0c96b8a4fa6a275f4b9fd54ed1ffebf9fe44641b9fceded310e9619c4", 0x7d293a8133c877df},
    {1200, "ead4ba953f233ae732999ebc1e2b675378148527ebcfad2f0acbc5e4c224d98e", 0x071607a1ca30d751},
    {1300, "36195f87bf4761834baa0bf87472b18509a7261a9d7d6f1a8443261369a733f2", 0x5f6fcc3d9c94ad89},
    {1400, "d5353ea6766356dad2d28920c6692f37a5f30963767f1a3105d33b4d0af011e8", 0x41b9119920fd1cd5},
    {1500, "35ab6f20421d59e1df3b17c5a5016947af4c6761368ef84044a9a9c7619a9a00", 0x57ec73d2a57df495},
    {1600, "d2c9e5948581acf4b9fc0b1e720c5dc0fe64ce80cfc4a239d3f8a42e1176c876", 0x072a68047175a982},
    {1700, "d277eacd792d340a30abb464dc65127254e65cac57abca17facc469889b96478", 0x52b4f392aeab51b4},
    {1800, "0031ad7c4256b1fd09fbebd28418d644d68b26cd2a45df4967ccf5c7ec9c4965", 0x365e6e1cdc393b3e},
    {1900, "e2f565f42d7cd9f122557e6dc4eb84e5bbaedceda1d404dc485d3611c7c97a12", 0x617dd7b17a2f1171},
}};

/// A digest of which weights of the tower's convolutions are negative. It is the same in whichever file or
/// memory the network comes, while training changes it at once.
inline std::uint64_t digest_of_signs(const Weights& weights) {
  std::uint64_t digest = 0, signs = 0;
  for (const auto& [name, tensor] : weights.tensors) {
    if (!name.starts_with("blocks.") || !name.ends_with("conv.weight")) continue;
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
      signs = signs << 1 | (tensor.values[i] < 0 ? 1 : 0);
      if (i % 64 == 63) digest = hash(digest, signs);
    }
  }
  return digest;
}

inline bool is_official_maia(const Weights& weights) {
  return std::ranges::count(official_maias, digest_of_signs(weights), &OfficialMaia::signs) > 0;
}

}  // namespace maniera
