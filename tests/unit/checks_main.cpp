// The operation checks with nothing but the library, for cross-compilers.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/check/compare.hpp"

int main() try {
  using maniera::cpu::Precision;
  const maniera::check::Comparison compare;
  bool passed = true;
  for (const Precision precision : {Precision::fp32, Precision::bf16, Precision::int8}) {
    maniera::Cpu device(2, precision);
    const auto findings = compare(device, precision);
    std::cout << (maniera::cpu::is_emulated(precision, device.isa()) ? "by twins: " : "")
              << maniera::check::describe(device.name(), findings);
    passed &= std::ranges::all_of(findings, &maniera::check::Finding::passed);
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
