#pragma once

#include "maniera/backend/cuda.hpp"

/// An operation that the library does not know: y = x^2.
struct OwnSquare {
  maniera::Index size;
  const float* x;
  float* y;

  void run_on(maniera::Cuda& device) const;
};
