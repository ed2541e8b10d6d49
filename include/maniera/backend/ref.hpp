// The reference back end: plain loops in float or double. It is the textbook and the oracle.
#pragma once

#include "maniera/backend/ref/arithmetic.hpp"
#include "maniera/backend/ref/dense.hpp"
#include "maniera/backend/ref/elementwise.hpp"
#include "maniera/backend/ref/loss.hpp"
#include "maniera/backend/ref/matmul.hpp"
#include "maniera/backend/ref/norm.hpp"
#include "maniera/backend/ref/normalise.hpp"
#include "maniera/backend/ref/rearrange.hpp"
#include "maniera/backend/ref/reduce.hpp"
#include "maniera/backend/ref/sequence.hpp"
#include "maniera/backend/ref/update.hpp"

namespace maniera {

template <class T>
struct Ref : HostBackend {
  using Scalar = T;

  template <class Operation>
  void run(const Operation& operation) {
    if constexpr (BringsKernel<Operation, Ref>) {
      operation.run_on(*this);
    } else {
      ref::run(operation);
    }
  }
};

}  // namespace maniera
