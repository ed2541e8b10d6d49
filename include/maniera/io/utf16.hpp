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
      : Stream(source.name()), source_(source), high_byte_(order == std::endian::little ? 1 : 0) {}

 private:
  std::size_t read_some(std::span<char> buffer) override {
    while (text_.empty() && decode_more()) continue;
    const std::size_t count = text_.copy(buffer.data(), buffer.size());
    text_.erase(0, count);
    return count;
  }

  bool decode_more() {
    const std::size_t count = source_.read(units_);
    require(count % 2 == 0 && (count > 0 || lead_ == 0), name(),
            " is truncated: it ends inside a UTF-16 letter");
    for (std::size_t i = 0; i < count; i += 2) {
      const char32_t unit = static_cast<unsigned char>(units_[i + high_byte_]) << 8 |
                            static_cast<unsigned char>(units_[i + 1 - high_byte_]);
      const bool trails = unit >> 10 == 0xdc00 >> 10;
      require(trails == (lead_ != 0), name(), " is damaged: it is not valid UTF-16");
      if (unit >> 10 == 0xd800 >> 10) {
        lead_ = unit;
      } else {
        append_utf8(text_,
                    trails ? 0x10000 + ((std::exchange(lead_, 0) & 0x3ff) << 10) + (unit & 0x3ff) : unit);
      }
    }
    return count > 0;
  }

  Stream& source_;
  std::size_t high_byte_;
  std::string units_ = std::string(1 << 14, '\0');
  std::string text_;
  /// The first half of a surrogate pair, or 0.
  char32_t lead_ = 0;
};

}  // namespace maniera::io
