// Fetches a file whose SHA-256 is known. Links libcurl and libcrypto; only the choice of a base includes
// this.
#pragma once

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "maniera/io/file.hpp"
#include "maniera/io/http.hpp"

namespace maniera::io {

inline constexpr std::size_t largest_download = 64 << 20;

inline std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

/// Empty if there is no such file, or it is too large to be a download.
inline std::string sha256_of(const Path& path) {
  std::error_code error;
  if (!is_regular_file(path, error) || file_size(path, error) > largest_download) return "";
  InputFile file(path);
  return sha256(read_all(file, largest_download));
}

/// Follows redirects. `path` is written only if the whole file came and has that SHA-256. Given its
/// `size`, it must have that, and the SHA-256 may be left empty.
inline void download(const std::string& url, std::string_view expected_sha256, const Path& path,
                     std::optional<std::uintmax_t> size = {}) {
  const std::size_t limit = std::max<std::size_t>(largest_download, size.value_or(0));
  OutputFile out(path);
  std::string bytes;
  const HttpResponse response =
      http_get({url}, [&](std::string_view piece) { return (bytes += piece).size() <= limit; });
  const std::string failure = "cannot download " + printable(url) + ": ";
  require(bytes.size() <= limit, ErrorKind::network, failure, "it is larger than the limit of ", limit >> 20,
          " MB");
  require(response.problem.empty(), ErrorKind::network, failure, response.problem);
  require(bytes.size() == size.value_or(bytes.size()), ErrorKind::network, failure,
          "what came has the wrong size");
  require((size && expected_sha256.empty()) || sha256(bytes) == expected_sha256, ErrorKind::network, failure,
          "what came has the wrong SHA-256");
  out.write(bytes);
  out.commit();
}

}  // namespace maniera::io
