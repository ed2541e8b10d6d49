// The WebAssembly module: the part of the C interface that touches no file.
#include <emscripten.h>

#include "../c/boundary.cpp"
#include "../c/memory.cpp"
#include "../c/play.cpp"
#include "maniera/report/draw_board.hpp"

// maniera.mjs lays these out itself.
static_assert(sizeof(maniera_options) == 20 && sizeof(maniera_recipe) == 32 && sizeof(maniera_report) == 72);
static_assert(sizeof(maniera_prediction) == 32 + 16 * 432 && sizeof(maniera_state) == 136);

// A browser has the tables of Unicode and of encodings, which would be half of this module.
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

extern "C" [[gnu::visibility("default")]] const char* maniera_piece_pictures() {
  static const std::string markup = maniera::reporting::board_definitions().source();
  return markup.c_str();
}
