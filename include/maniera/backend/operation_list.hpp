// The operations by name, for what has to be done once for each of them.
#pragma once

#include "maniera/backend/fused.hpp"
#include "maniera/backend/ref/arithmetic.hpp"
#include "maniera/backend/ref/matmul.hpp"
#include "maniera/backend/ref/normalise.hpp"
#include "maniera/backend/ref/rearrange.hpp"
#include "maniera/backend/ref/reduce.hpp"

// clang-format off
#define MANIERA_PLAIN_OPERATIONS(X) \
  X(Fill) X(Combine) X(SumRows) X(ExpandPlanes) X(SquaredNorm) X(SgdUpdate) X(AdamWUpdate) \
  X(Activation) X(ActivationBackward) X(Linear) X(LinearBackward) X(Conv) X(ConvBackward) \
  X(BatchNorm) X(BatchNormBackward) X(GatedSkip) X(GatedSkipBackward) \
  X(SegmentMean) X(SegmentMeanBackward) X(Gather) X(GatherBackward) \
  X(CrossEntropy) X(CrossEntropyBackward) X(LayerNorm) X(LayerNormBackward) \
  X(Attention) X(AttentionBackward) X(AddPositions) X(AddPositionsBackward) \
  X(UnitRows) X(UnitRowsBackward) X(CentroidLogits) X(CentroidLogitsBackward) \
  MANIERA_ARITHMETIC_OPERATIONS(X) MANIERA_MATMUL_OPERATIONS(X) MANIERA_NORMALISE_OPERATIONS(X) \
  MANIERA_REARRANGE_OPERATIONS(X) MANIERA_REDUCE_OPERATIONS(X)
#define MANIERA_FUSED_OPERATIONS(X) \
  X(Tower) X(ResidualBlock) X(ResidualBlockBackward) X(TransformerBlock) X(TransformerBlockBackward) \
  X(ConvStack) X(ConvStackBackward)
// clang-format on

namespace maniera::op {

#define MANIERA_NAME(Operation)                        \
  template <class T>                                   \
  constexpr const char* name_of(const Operation<T>&) { \
    return #Operation;                                 \
  }
MANIERA_PLAIN_OPERATIONS(MANIERA_NAME)
MANIERA_FUSED_OPERATIONS(MANIERA_NAME)
#undef MANIERA_NAME

/// An operation of your own may have a `name`.
template <class Operation>
constexpr const char* name_of(const Operation&) {
  if constexpr (requires { Operation::name; }) {
    return Operation::name;
  } else {
    return "Own";
  }
}

}  // namespace maniera::op
