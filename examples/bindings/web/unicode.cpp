// utf8proc and iconv by way of unicode.mjs. A browser has their tables, which would be half of the module.
#include <emscripten.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "utf8proc.h"

EM_JS(utf8proc_uint8_t*, fold_name, (const utf8proc_uint8_t* text), { return Module["foldName"](text); });
EM_JS(void*, open_decoder, (const char* encoding), { return Module["openDecoder"](encoding); });
EM_JS(void, close_decoder, (void* decoder), { Module["closeDecoder"](decoder); });
EM_JS(int, decode, (void* decoder, const char* from, int count, char* to),
      { return Module["decode"](decoder, from, count, to); });

extern "C" utf8proc_uint8_t* utf8proc_NFKC_Casefold(const utf8proc_uint8_t* text) { return fold_name(text); }
extern "C" iconv_t iconv_open(const char* /*utf8*/, const char* from) { return open_decoder(from); }
extern "C" int iconv_close(iconv_t decoder) { return close_decoder(decoder), 0; }
extern "C" size_t iconv(iconv_t decoder, char** from, size_t* left, char** to, size_t* room) {
  // A byte becomes at most three, and the decoder may have held a few back.
  const size_t count = std::min(*left, *room / 4), written = decode(decoder, *from, count, *to);
  *from += count, *left -= count;
  *to += written, *room -= written;
  errno = E2BIG;
  return *left == 0 ? 0 : SIZE_MAX;
}
