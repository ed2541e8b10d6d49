// Just enough of the protocol buffer wire format to read and write lc0's weight files.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/core/error.hpp"

namespace maniera::io::detail {

/// One message, as views into bytes that must outlive it. An absent field reads as 0 or as empty.
class Message {
 public:
  struct Field {
    std::uint64_t number;
    std::uint64_t integer = 0;
    std::string_view bytes{};
  };

  Message(std::string_view bytes, std::string_view source) : rest_(bytes), source_(source) {
    constexpr std::size_t most_fields = 4096;
    while (!rest_.empty()) {
      const std::uint64_t key = varint();
      Field field{key >> 3};
      switch (key & 7) {
        case 0: field.integer = varint(); break;
        case 1: field.integer = fixed(8); break;
        case 2: field.bytes = take(varint()); break;
        case 5: field.integer = fixed(4); break;
        default: fail(source_, " is damaged: it has a field of unknown wire type");
      }
      require(fields_.size() < most_fields, source_, " is damaged: a message has over ", most_fields,
              " fields");
      fields_.push_back(field);
    }
  }

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] bool has(std::uint64_t number) const { return find(number).number != 0; }
  [[nodiscard]] std::uint64_t integer(std::uint64_t number) const { return find(number).integer; }
  [[nodiscard]] float real(std::uint64_t number) const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(integer(number)));
  }
  [[nodiscard]] std::string_view bytes(std::uint64_t number) const { return find(number).bytes; }
  [[nodiscard]] Message message(std::uint64_t number) const { return {bytes(number), source_}; }

 private:
  [[nodiscard]] Field find(std::uint64_t number) const {
    const auto last = std::ranges::find(fields_.rbegin(), fields_.rend(), number, &Field::number);
    return last != fields_.rend() ? *last : Field{0};
  }

  std::string_view take(std::uint64_t count) {
    require(count <= rest_.size(), source_, " is truncated or damaged: a field runs past its message");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t fixed(int count) {
    std::uint64_t value = 0;
    for (int i = 0; i < count; ++i) value |= std::uint64_t{static_cast<unsigned char>(take(1)[0])} << (8 * i);
    return value;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed(1);
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
    fail(source_, " is damaged: a number is too long");
  }

  std::string_view rest_;
  std::string_view source_;
  std::vector<Field> fields_;
};

/// Builds one message, field after field.
class MessageWriter {
 public:
  MessageWriter& integer(std::uint64_t number, std::uint64_t value) {
    varint(number << 3);
    varint(value);
    return *this;
  }
  MessageWriter& fixed32(std::uint64_t number, std::uint32_t value) {
    varint(number << 3 | 5);
    for (int shift = 0; shift < 32; shift += 8) encoded_ += static_cast<char>(value >> shift);
    return *this;
  }
  MessageWriter& real(std::uint64_t number, float value) {
    return fixed32(number, std::bit_cast<std::uint32_t>(value));
  }
  MessageWriter& bytes(std::uint64_t number, std::string_view value) {
    varint(number << 3 | 2);
    varint(value.size());
    encoded_ += value;
    return *this;
  }
  MessageWriter& message(std::uint64_t number, const MessageWriter& value) {
    return bytes(number, value.encoded_);
  }

  [[nodiscard]] const std::string& encoded() const { return encoded_; }

 private:
  void varint(std::uint64_t value) {
    for (; value >= 128; value >>= 7) encoded_ += static_cast<char>(value | 128);
    encoded_ += static_cast<char>(value);
  }

  std::string encoded_;
};

}  // namespace maniera::io::detail
