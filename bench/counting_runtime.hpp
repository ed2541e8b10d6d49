// A CUDA runtime and a cuBLAS that do nothing but count, for the real objects to be linked with.
#pragma once

#include <cstddef>

struct RuntimeCounts {
  long launches = 0, products = 0, device_copies = 0;
  std::size_t most_shared_bytes = 0, device_bytes = 0;
};

RuntimeCounts& runtime_counts();
