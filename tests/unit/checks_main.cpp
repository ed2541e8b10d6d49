// The operation checks with nothing but the library, for cross-compilers.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/check/compare.hpp"

int main() try {
  maniera::Cpu device(2);
  const auto findings = maniera::check::Comparison()(device);
  std::cout << maniera::check::describe(device.name(), findings);
  return std::ranges::all_of(findings, &maniera::check::Finding::passed) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
