// A test double for the cuBLAS calls that the back end makes, compiled against the real header.
//
// It is column-major, rounds as the compute type allows, and refuses what the library does. It also refuses a
// product during a capture without a workspace of the caller's, where the library might allocate.
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <algorithm>
#include <vector>

#include "internal.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace emulator {
namespace {

struct ColumnMajor {
  const void* data;
  cudaDataType type;
  std::ptrdiff_t rows, columns, stride;

  [[nodiscard]] std::size_t element_bytes() const { return type == CUDA_R_16BF ? 2 : 4; }
  [[nodiscard]] bool is_aligned() const {
    return reinterpret_cast<std::uintptr_t>(data) % element_bytes() == 0;
  }
  [[nodiscard]] bool is_usable() const {
    return rows == 0 || columns == 0 ||
           heap::is_usable(data, ((columns - 1) * stride + rows) * element_bytes());
  }
  [[nodiscard]] float get(std::ptrdiff_t row, std::ptrdiff_t column) const {
    const std::ptrdiff_t i = column * stride + row;
    return type == CUDA_R_16BF ? __bfloat162float(static_cast<const __nv_bfloat16*>(data)[i])
                               : static_cast<const float*>(data)[i];
  }
  void set(std::ptrdiff_t row, std::ptrdiff_t column, float value) const {
    void* start = const_cast<void*>(data);
    if (type == CUDA_R_16BF)
      static_cast<__nv_bfloat16*>(start)[column * stride + row] = __float2bfloat16_rn(value);
    if (type == CUDA_R_32F) static_cast<float*>(start)[column * stride + row] = value;
  }
};

/// A operand as it is stored, given the shape that `operation` leaves it.
ColumnMajor stored(const void* data, cudaDataType type, cublasOperation_t operation, int rows, int columns,
                   int stride) {
  return operation == CUBLAS_OP_N ? ColumnMajor{data, type, rows, columns, stride}
                                  : ColumnMajor{data, type, columns, rows, stride};
}

/// The rows of the table of supported types that have only fp32 and bf16 in them.
bool is_supported(cudaDataType a, cudaDataType b, cudaDataType c, cublasComputeType_t compute) {
  if (a != b || (a != CUDA_R_32F && a != CUDA_R_16BF) || (c != a && c != CUDA_R_32F)) return false;
  return compute == CUBLAS_COMPUTE_32F ||
         ((compute == CUBLAS_COMPUTE_32F_FAST_TF32 || compute == CUBLAS_COMPUTE_32F_FAST_16BF) &&
          a == CUDA_R_32F);
}

}  // namespace
}  // namespace emulator

const char* cublasGetStatusString(cublasStatus_t status) {
  if (emulator::has_faulted()) return cudaGetErrorString(cudaErrorLaunchFailure);
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value or parameter was passed"
                                               : "not supported";
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  void* pool = nullptr;
  if (cudaMalloc(&pool, 1) != cudaSuccess || cudaFree(pool) != cudaSuccess) return CUBLAS_STATUS_ALLOC_FAILED;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t) {
  return handle == nullptr ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = {stream, false};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0 ||
      !emulator::heap::is_allocated(workspace, bytes))
    return CUBLAS_STATUS_INVALID_VALUE;
  handle->has_workspace = true;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                            int n, int k, const void* alpha, const void* a_data, cudaDataType a_type, int lda,
                            const void* b_data, cudaDataType b_type, int ldb, const void* beta, void* c_data,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  using namespace emulator;
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const ColumnMajor a = stored(a_data, a_type, transa, m, k, lda);
  const ColumnMajor b = stored(b_data, b_type, transb, k, n, ldb);
  const ColumnMajor c{c_data, c_type, m, n, ldc};
  if (std::min({m, n, k}) < 0 || alpha == nullptr || beta == nullptr || heap::contains(alpha) ||
      heap::contains(beta))
    return CUBLAS_STATUS_INVALID_VALUE;
  for (const ColumnMajor& matrix : {a, b, c}) {
    if (matrix.stride < std::max<std::ptrdiff_t>(1, matrix.rows) || !matrix.is_aligned())
      return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (!is_supported(a_type, b_type, c_type, compute) || algorithm != CUBLAS_GEMM_DEFAULT)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (is_capturing(handle->stream) && !handle->has_workspace) return CUBLAS_STATUS_ALLOC_FAILED;

  const auto work = [=, scale = *static_cast<const float*>(alpha), keep = *static_cast<const float*>(beta)] {
    if (!a.is_usable() || !b.is_usable() || !c.is_usable())
      return fault("out of bounds: a matrix of cublasGemmEx");
    const auto lines = [&](const ColumnMajor& matrix, int count, bool are_rows) {
      std::vector<float> values;
      for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{count} * k; ++i) {
        const float value = are_rows ? matrix.get(i / k, i % k) : matrix.get(i % k, i / k);
        values.push_back(compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? std::bit_cast<float>(round_to_tf32(value))
                         : compute == CUBLAS_COMPUTE_32F_FAST_16BF ? std::bit_cast<float>(to_halves(0, value))
                                                                   : value);
      }
      return values;
    };
    const std::vector<float> rows = lines(a, m, transa == CUBLAS_OP_N);
    const std::vector<float> columns = lines(b, n, transb != CUBLAS_OP_N);
    for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{m} * n; ++i) {
      float sum = 0;
      for (int j = 0; j < k; ++j) sum += rows[i % m * k + j] * columns[i / m * k + j];
      c.set(i % m, i / m, scale * sum + (keep == 0 ? 0 : keep * c.get(i % m, i / m)));
    }
  };
  return enqueue(handle->stream, work) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                      : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k, const void* alpha,
                                          const void* a, cudaDataType a_type, int lda, long long a_stride,
                                          const void* b, cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
  cublasStatus_t status = count < 0 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
  for (int i = 0; i < count && status == CUBLAS_STATUS_SUCCESS; ++i) {
    // Strides count elements.
    const auto matrix = [i](const void* first, cudaDataType type, long long stride) {
      return const_cast<char*>(static_cast<const char*>(first)) + i * stride * (type == CUDA_R_16BF ? 2 : 4);
    };
    status = cublasGemmEx(handle, transa, transb, m, n, k, alpha, matrix(a, a_type, a_stride), a_type, lda,
                          matrix(b, b_type, b_stride), b_type, ldb, beta, matrix(c, c_type, c_stride), c_type,
                          ldc, compute, algorithm);
  }
  return status;
}
