// The kernels, included once for each instruction set inside a namespace that defines `lanes`.

// clang-format off
#include "maniera/backend/cpu/kernels/vector.inl"
#include "maniera/backend/cpu/kernels/math.inl"
#include "maniera/backend/cpu/kernels/elementwise.inl"
#include "maniera/backend/cpu/kernels/gemm.inl"
#include "maniera/backend/cpu/kernels/winograd.inl"
#include "maniera/backend/cpu/kernels/batch_norm.inl"
#include "maniera/backend/cpu/kernels/board.inl"
#include "maniera/backend/cpu/kernels/board_conv.inl"
#include "maniera/backend/cpu/kernels/sparse.inl"
#include "maniera/backend/cpu/kernels/dense.inl"
#include "maniera/backend/cpu/kernels/excite.inl"
#include "maniera/backend/cpu/kernels/residual.inl"
#include "maniera/backend/cpu/kernels/row_norm.inl"
#include "maniera/backend/cpu/kernels/loss.inl"
#include "maniera/backend/cpu/kernels/sequence.inl"
#include "maniera/backend/cpu/kernels/update.inl"
#include "maniera/backend/cpu/kernels/peak.inl"
// clang-format on
