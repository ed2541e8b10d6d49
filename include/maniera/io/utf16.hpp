// UTF-16, which is what Notepad's "Unicode" and PowerShell's > write, as UTF-8.
#pragma once

#include <bit>
#include <optional>
#include <string>
#include <utility>

#include "maniera/io/file.hpp"

namespace maniera::io {

/// By the byte order mark, or without one by two ASCII letters.
inline std::optional<std::endian> utf16_order(Stream& stream) {
  const std::string_view start = stream.peek(4);
  if (start.starts_with("\xff\xfe")) return std::endian::little;
  if (start.starts_with("\xfe\xff")) return std::endian::big;
  const auto is_letter = [&](int low, int high) { return start[low] >= '\t' && start[high] == 0; };
  if (start.size() == 4 && is_letter(0, 1) && is_letter(2, 3)) return std::endian::little;
  if (start.size() == 4 && is_letter(1, 0) && is_letter(3, 2)) return std::endian::big;
  return std::nullopt;
}

class Utf16Decoder final : public Stream {
 public:
  Utf16Decoder(Stream& source, std::endian order)
      : Stream(source.name()),
        source_(source),
        decoder_(order == std::endian::little ? "UTF-16LE" : "UTF-16BE") {}

 private:
  std::size_t read_some(std::span<char> buffer) override {
    while (text_.empty() && decode_more()) continue;
    const std::size_t count = text_.copy(buffer.data(), buffer.size());
    text_.erase(0, count);
    return count;
  }

  bool decode_more() {
    const std::size_t count = source_.read(std::span(bytes_).subspan(held_));
    require(count > 0 || held_ == 0, name(), " is truncated: it ends inside a UTF-16 letter");
    std::string_view rest(bytes_.data(), held_ + count);
    for (; !decoder_.decode(rest, text_); rest.remove_prefix(2)) text_ += "\uFFFD";
    held_ = std::string(rest).copy(bytes_.data(), rest.size());
    return count > 0;
  }

  Stream& source_;
  TextDecoder decoder_;
  std::string bytes_ = std::string(1 << 14, '\0');
  /// How many of them, at the front, are the start of a letter that the last read cut short.
  std::size_t held_ = 0;
  std::string text_;
};

}  // namespace maniera::io
