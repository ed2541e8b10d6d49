// For tests/platforms.sh: parse_number has a second path, for libraries whose from_chars reads only integers.
#include "maniera/core/text.hpp"

int main() {
  using maniera::parse_number;
  const bool reads = parse_number<double>("-0.25") == -0.25 && parse_number<float>("1e3") == 1000;
  const bool refuses =
      std::ranges::none_of(std::initializer_list<const char*>{"", " 1", "+1", "1 ", "1,5", "0x1", "1e999"},
                           [](const char* text) { return parse_number<double>(text).has_value(); });
  return reads && refuses ? 0 : 1;
}
