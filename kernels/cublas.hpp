// Row-major matrix products through cuBLAS.
#pragma once

#include <cublas_v2.h>

#include "library.hpp"
#include "maniera/backend/cuda.hpp"
#include "values.cuh"

namespace maniera::cuda {

/// The header overloads cublasGemmEx, so its type has to be spelt out.
using GemmFunction = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                    const void*, const void*, cudaDataType, int, const void*, cudaDataType,
                                    int, const void*, void*, cudaDataType, int, cublasComputeType_t,
                                    cublasGemmAlgo_t);
static_assert(std::is_pointer_v<decltype(static_cast<GemmFunction*>(::cublasGemmEx))>);

using BatchedGemmFunction = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                           int, const void*, const void*, cudaDataType, int, long long,
                                           const void*, cudaDataType, int, long long, const void*, void*,
                                           cudaDataType, int, long long, int, cublasComputeType_t,
                                           cublasGemmAlgo_t);
static_assert(std::is_pointer_v<decltype(static_cast<BatchedGemmFunction*>(::cublasGemmStridedBatchedEx))>);

struct CublasFunctions {
  Library library{concat("libcublas.so.", CUBLAS_VER_MAJOR), "cublasGetStatusString"};
  MANIERA_LIBRARY_CALL(cublasCreate_v2);
  MANIERA_LIBRARY_CALL(cublasDestroy_v2);
  MANIERA_LIBRARY_CALL(cublasSetStream_v2);
  MANIERA_LIBRARY_CALL(cublasSetWorkspace_v2);
  MANIERA_LIBRARY_CALL(cublasSetMathMode);
  Call<GemmFunction> gemm{library, "cublasGemmEx"};
  Call<BatchedGemmFunction> batched_gemm{library, "cublasGemmStridedBatchedEx"};
};

/// A matrix [rows, columns], or with `transposed` the transpose of one.
struct Operand {
  Values values;
  Index rows, columns;
  bool transposed = false;

  [[nodiscard]] Operand transpose() const { return {values, columns, rows, !transposed}; }
  [[nodiscard]] int stride() const { return as_int(transposed ? rows : columns); }
  [[nodiscard]] cublasOperation_t operation() const { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

  static int as_int(Index extent) {
    require(extent <= INT32_MAX, "a matrix side of ", extent, " is too long for cuBLAS");
    return static_cast<int>(extent);
  }
};

class Cublas : CublasFunctions {
 public:
  Cublas(cudaStream_t stream, Precision precision) : precision_(precision) {
    const auto turn = take_turn();
    cublasCreate_v2(&handle_);
    cublasSetMathMode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    cublasSetStream_v2(handle_, stream);
    // After the stream, which resets it. With a workspace of ours, cuBLAS allocates nothing in a capture.
    cublasSetWorkspace_v2(handle_, workspace_.get(), workspace_bytes);
  }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() {
    const auto turn = take_turn();
    cublasDestroy_v2.unchecked(handle_);
  }

  /// c = a b, or c += a b. cuBLAS is column-major, so it is asked for c' = b' a'. In a `batch`, each matrix
  /// is followed by the next.
  void multiply(const Operand& a, const Operand& b, Values c, bool add, Index batch = 1) {
    const auto type = [](Values values) { return values.half ? CUDA_R_16BF : CUDA_R_32F; };
    const float alpha = 1;
    const float beta = add ? 1 : 0;
    const int columns = Operand::as_int(b.columns);
    const int rows = Operand::as_int(a.rows), depth = Operand::as_int(a.columns);
    // It rounds fp32 operands itself, which saves a launch for each.
    const cublasComputeType_t compute = precision_ == Precision::fp32 || a.values.half ? CUBLAS_COMPUTE_32F
                                        : precision_ == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                        : CUBLAS_COMPUTE_32F_FAST_16BF;
    if (batch == 1) {
      return gemm(handle_, b.operation(), a.operation(), columns, rows, depth, &alpha, b.values.data,
                  type(b.values), b.stride(), a.values.data, type(a.values), a.stride(), &beta, c.data,
                  type(c), columns, compute, CUBLAS_GEMM_DEFAULT);
    }
    batched_gemm(handle_, b.operation(), a.operation(), columns, rows, depth, &alpha, b.values.data,
                 type(b.values), b.stride(), b.rows * b.columns, a.values.data, type(a.values), a.stride(),
                 a.rows * a.columns, &beta, c.data, type(c), columns, a.rows * b.columns,
                 Operand::as_int(batch), compute, CUBLAS_GEMM_DEFAULT);
  }

 private:
  /// What NVIDIA recommends for Hopper.
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

  Precision precision_;
  DeviceBytes workspace_ = device_bytes(workspace_bytes);
  cublasHandle_t handle_ = nullptr;
};

}  // namespace maniera::cuda
