// The one place where bytes become text: iconv, which is part of the C library on POSIX systems.
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "maniera/core/error.hpp"

#if __has_include(<iconv.h>)
#include <iconv.h>
#endif

namespace maniera {

/// From one of iconv's encodings to UTF-8.
class TextDecoder {
 public:
#if __has_include(<iconv.h>)
  explicit TextDecoder(const char* encoding) {
    iconv_t opened = iconv_open("UTF-8", encoding);
    require(reinterpret_cast<std::intptr_t>(opened) != -1, "this system's iconv cannot read ", encoding);
    state_.reset(opened);
  }

  /// Moves letters from the front of `bytes` to `text`. It stops at a letter that is cut short, or with the
  /// result false at bytes that are no letter.
  bool decode(std::string_view& bytes, std::string& text) {
    for (std::array<char, 1024> piece; !bytes.empty();) {
      char *from = const_cast<char*>(bytes.data()), *to = piece.data();
      std::size_t left = bytes.size(), room = piece.size();
      const int cause = iconv(state_.get(), &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
      text.append(piece.data(), to);
      bytes.remove_prefix(bytes.size() - left);
      if (cause != E2BIG) return cause != EILSEQ;
    }
    return true;
  }

 private:
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> state_{nullptr, iconv_close};
#else
  explicit TextDecoder(const char* encoding) { fail("reading ", encoding, " needs a build with iconv"); }
  bool decode(std::string_view& /*bytes*/, std::string& /*text*/) { return false; }
#endif
};

}  // namespace maniera
