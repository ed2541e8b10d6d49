// The WebAssembly module: the part of the C interface that touches no file.
#include "../c/boundary.cpp"
#include "../c/memory.cpp"
#include "../c/play.cpp"
#include "maniera/report/draw_board.hpp"
#include "unicode.cpp"

// maniera.mjs lays these out itself.
static_assert(sizeof(maniera_options) == 20 && sizeof(maniera_recipe) == 32 && sizeof(maniera_report) == 72);
static_assert(sizeof(maniera_prediction) == 32 + 16 * 432 && sizeof(maniera_state) == 136);

extern "C" [[gnu::visibility("default")]] const char* maniera_piece_pictures() {
  static const std::string markup = maniera::reporting::board_definitions().source();
  return markup.c_str();
}
