#pragma once

#include <array>
#include <set>

#include "maniera/backend/cpu.hpp"
#include "support/helpers.hpp"

#if defined(__SANITIZE_THREAD__)
inline constexpr std::array thread_counts{3};  // One thread has no races.
#else
inline constexpr std::array thread_counts{1, 3};
#endif

template <class Test>
void for_each_cpu(Test test) {
  for (const cpu::Isa isa : cpu::isas_best_first) {
    if (!cpu::is_supported(isa)) {
      static std::set<cpu::Isa> told;
      if (told.insert(isa).second)
        WARN("skipped the " << cpu::name(isa) << " kernels: this processor or build lacks them");
      continue;
    }
    for (const int threads : thread_counts) {
      INFO(cpu::name(isa) << " on " << threads << " threads");
      Cpu device(threads, isa);
      test(device);
    }
  }
}
