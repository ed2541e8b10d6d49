// Fetches a file whose SHA-256 is known. Links libcurl and libcrypto; only the choice of a base includes
// this.
#pragma once

#include <curl/curl.h>
#include <openssl/sha.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "maniera/io/file.hpp"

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

/// Follows redirects. `path` is written only if the whole file came and has that SHA-256.
inline void download(const std::string& url, std::string_view expected_sha256, const Path& path) {
  OutputFile out(path);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  require(curl != nullptr, ErrorKind::network, "cannot start libcurl");
  std::string bytes;
  const curl_write_callback receive = [](char* data, std::size_t, std::size_t count, void* target) {
    std::string& received = *static_cast<std::string*>(target);
    if (received.size() + count > largest_download) return std::size_t{0};
    received.append(data, count);
    return count;
  };
  std::array<char, CURL_ERROR_SIZE> problem{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &bytes);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, problem.data());
  for (const auto& [option, value] : {std::pair(CURLOPT_FOLLOWLOCATION, 1L),
                                      {CURLOPT_MAXREDIRS, 5L},
                                      {CURLOPT_FAILONERROR, 1L},
                                      {CURLOPT_NOSIGNAL, 1L},
                                      {CURLOPT_CONNECTTIMEOUT, 10L},
                                      {CURLOPT_LOW_SPEED_LIMIT, 100L},
                                      {CURLOPT_LOW_SPEED_TIME, 20L}})
    curl_easy_setopt(curl.get(), option, value);
  const CURLcode status = curl_easy_perform(curl.get());
  const std::string failure = "cannot download " + printable(url) + ": ";
  require(status != CURLE_WRITE_ERROR, ErrorKind::network, failure, "it is larger than the limit of ",
          largest_download >> 20, " MB");
  require(status == CURLE_OK, ErrorKind::network, failure,
          printable(problem[0] != 0 ? problem.data() : curl_easy_strerror(status)));
  require(sha256(bytes) == expected_sha256, ErrorKind::network, failure, "what came has the wrong SHA-256");
  out.write(bytes);
  out.commit();
}

}  // namespace maniera::io
