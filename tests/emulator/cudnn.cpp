// A test double for the cuDNN calls that the back end makes, compiled against the real header.
//
// Descriptors are refused as the real library refuses them, which a test compares, and a convolution if its
// descriptors do not fit together or its workspace is too small. Its ranking of algorithms starts with one
// that is not supported and one that is not deterministic.
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "internal.hpp"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

struct cudnnTensorStruct {
  cudnnTensorFormat_t format{};
  cudnnDataType_t type{};
  std::ptrdiff_t n = 0, c = 0, h = 0, w = 0;

  [[nodiscard]] std::ptrdiff_t size() const { return n * c * h * w; }
  [[nodiscard]] std::ptrdiff_t at(std::ptrdiff_t image, std::ptrdiff_t channel, std::ptrdiff_t row,
                                  std::ptrdiff_t column) const {
    return format == CUDNN_TENSOR_NHWC ? ((image * h + row) * w + column) * c + channel
                                       : ((image * c + channel) * h + row) * w + column;
  }
};
struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  std::ptrdiff_t pad_h = 0, pad_w = 0;
  /// Unit strides and dilations, which is all that this computes.
  bool is_plain = false;
  cudnnConvolutionMode_t mode{};
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

namespace emulator {
namespace {

constexpr int unsupported = 2, nondeterministic = 0, good = 1;
constexpr std::size_t workspace_bytes = 1000;

cudnnStatus_t describe(cudnnTensorStruct* to, const cudnnTensorStruct& from) {
  if (to == nullptr || std::min({from.n, from.c, from.h, from.w}) <= 0) return CUDNN_STATUS_BAD_PARAM;
  *to = from;
  return CUDNN_STATUS_SUCCESS;
}

struct Problem {
  cudnnTensorStruct x, filter, y;
  cudnnConvolutionStruct conv;

  [[nodiscard]] cudnnStatus_t validity() const {
    if (x.size() == 0 || x.c != filter.c || y.c != filter.n || y.n != x.n || x.type != y.type ||
        x.type != filter.type || y.h != x.h + 2 * conv.pad_h - filter.h + 1 ||
        y.w != x.w + 2 * conv.pad_w - filter.w + 1)
      return CUDNN_STATUS_BAD_PARAM;
    const bool computable =
        conv.is_plain && x.type == CUDNN_DATA_FLOAT && x.format == filter.format && y.format == x.format;
    return computable ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
  }

  /// Calls visit({index into x, into the filter, into y}) for each product.
  template <class Visit>
  void for_each_product(Visit visit) const {
    const bool flips = conv.mode == CUDNN_CONVOLUTION;
    for (std::ptrdiff_t square = 0; square < y.n * y.h * y.w; ++square) {
      const std::ptrdiff_t image = square / (y.h * y.w), row = square / y.w % y.h, column = square % y.w;
      for (std::ptrdiff_t tap = 0; tap < filter.h * filter.w; ++tap) {
        const std::ptrdiff_t r = row + tap / filter.w - conv.pad_h, s = column + tap % filter.w - conv.pad_w;
        const std::ptrdiff_t used = flips ? filter.h * filter.w - 1 - tap : tap;
        for (std::ptrdiff_t k = 0; r >= 0 && r < x.h && s >= 0 && s < x.w && k < y.c; ++k) {
          for (std::ptrdiff_t c = 0; c < x.c; ++c)
            visit(std::array{x.at(image, c, r, s), filter.at(k, c, used / filter.w, used % filter.w),
                             y.at(image, k, row, column)});
        }
      }
    }
  }
};

template <class Candidate>
cudnnStatus_t rank(const Problem& problem, int wanted, int* count, Candidate* candidates) {
  *count = 0;
  for (const int algorithm : {unsupported, nondeterministic, good}) {
    if (*count == wanted) break;
    Candidate& candidate = candidates[(*count)++] = {};
    candidate.algo = static_cast<decltype(Candidate::algo)>(algorithm);
    candidate.status = algorithm == unsupported ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
    candidate.determinism = algorithm == nondeterministic ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC;
  }
  return wanted < 1 ? CUDNN_STATUS_BAD_PARAM : problem.validity();
}

cudnnStatus_t measure(const Problem& problem, int algorithm, std::size_t* bytes) {
  *bytes = workspace_bytes;
  return algorithm == unsupported ? CUDNN_STATUS_NOT_SUPPORTED : problem.validity();
}

/// Of x, the filter and y, the one numbered `output` gets the sums of the other two's products.
cudnnStatus_t convolve(cudnnHandle_t handle, const Problem& problem, std::array<const void*, 3> data,
                       int output, int algorithm, const void* workspace, std::size_t bytes, const void* alpha,
                       const void* beta) {
  ++counts.cudnn_calls;
  if (problem.validity() != CUDNN_STATUS_SUCCESS) return problem.validity();
  if (handle == nullptr || alpha == nullptr || beta == nullptr || bytes < workspace_bytes ||
      std::ranges::count(data, nullptr) > 0)
    return CUDNN_STATUS_BAD_PARAM;
  if (algorithm != good) return CUDNN_STATUS_NOT_SUPPORTED;
  const auto work = [=, scale = *static_cast<const float*>(alpha), keep = *static_cast<const float*>(beta)] {
    const std::array sizes{problem.x.size(), problem.filter.size(), problem.y.size()};
    for (int i = 0; i < 3; ++i) {
      if (!heap::is_usable(data[i], sizes[i] * sizeof(float)) || !heap::is_usable(workspace, bytes))
        return fault("out of bounds: a tensor or the workspace of a cuDNN convolution");
    }
    const bool exact = problem.conv.math == CUDNN_FMA_MATH;
    std::vector<double> sums(sizes[output]);
    problem.for_each_product([&](const std::array<std::ptrdiff_t, 3>& at) {
      const auto factor = [&](int i) {
        const float value = static_cast<const float*>(data[i % 3])[at[i % 3]];
        return exact ? value : std::bit_cast<float>(round_to_tf32(value));
      };
      sums[at[output]] += factor(output + 1) * factor(output + 2);
    });
    auto* to = const_cast<float*>(static_cast<const float*>(data[output]));
    for (std::size_t i = 0; i < sums.size(); ++i)
      to[i] = scale * static_cast<float>(sums[i]) + (keep == 0 ? 0 : keep * to[i]);
  };
  return enqueue(handle->stream, work) == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

template <class T>
cudnnStatus_t create(T** handle) {
  *handle = new T;
  return CUDNN_STATUS_SUCCESS;
}

template <class T>
cudnnStatus_t destroy(T* handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace
}  // namespace emulator

using emulator::convolve, emulator::create, emulator::describe, emulator::destroy, emulator::measure,
    emulator::rank;
using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Conv = cudnnConvolutionDescriptor_t;

const char* cudnnGetErrorString(cudnnStatus_t status) {
  if (emulator::has_faulted()) return cudaGetErrorString(cudaErrorLaunchFailure);
  return status == CUDNN_STATUS_BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM" : "CUDNN_STATUS_NOT_SUPPORTED";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return create(handle); }
cudnnStatus_t cudnnCreateTensorDescriptor(Tensor* tensor) { return create(tensor); }
cudnnStatus_t cudnnCreateFilterDescriptor(Filter* filter) { return create(filter); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(Conv* conv) { return create(conv); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }
cudnnStatus_t cudnnDestroyTensorDescriptor(Tensor tensor) { return destroy(tensor); }
cudnnStatus_t cudnnDestroyFilterDescriptor(Filter filter) { return destroy(filter); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(Conv conv) { return destroy(conv); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(Tensor tensor, cudnnTensorFormat_t format, cudnnDataType_t type,
                                         int n, int c, int h, int w) {
  return describe(tensor, {format, type, n, c, h, w});
}

cudnnStatus_t cudnnSetFilter4dDescriptor(Filter filter, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w) {
  return describe(filter, {format, type, k, c, h, w});
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(Conv conv, int pad_h, int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  if (conv == nullptr || std::min(pad_h, pad_w) < 0 || std::min({u, v, dilation_h, dilation_w}) <= 0)
    return CUDNN_STATUS_BAD_PARAM;
  *conv = {pad_h, pad_w, std::max({u, v, dilation_h, dilation_w}) == 1 && compute == CUDNN_DATA_FLOAT, mode,
           conv->math};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(Conv conv, cudnnMathType_t math) {
  conv->math = math;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t, Tensor x, Filter w, Conv conv, Tensor y,
                                                     int wanted, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* found) {
  return rank({*x, *w, *y, *conv}, wanted, count, found);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t, Filter w, Tensor dy, Conv conv,
                                                          Tensor dx, int wanted, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* found) {
  return rank({*dx, *w, *dy, *conv}, wanted, count, found);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t, Tensor x, Tensor dy, Conv conv,
                                                            Filter dw, int wanted, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* found) {
  return rank({*x, *dw, *dy, *conv}, wanted, count, found);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, Tensor x, Filter w, Conv conv, Tensor y,
                                                      cudnnConvolutionFwdAlgo_t algorithm,
                                                      std::size_t* bytes) {
  return measure({*x, *w, *y, *conv}, algorithm, bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t, Filter w, Tensor dy, Conv conv,
                                                           Tensor dx, cudnnConvolutionBwdDataAlgo_t algorithm,
                                                           std::size_t* bytes) {
  return measure({*dx, *w, *dy, *conv}, algorithm, bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t, Tensor x, Tensor dy, Conv conv,
                                                             Filter dw,
                                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                                             std::size_t* bytes) {
  return measure({*x, *dw, *dy, *conv}, algorithm, bytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, Tensor x, const void* x_data,
                                      Filter w, const void* w_data, Conv conv,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace, std::size_t bytes,
                                      const void* beta, Tensor y, void* y_data) {
  return convolve(handle, {*x, *w, *y, *conv}, {x_data, w_data, y_data}, 2, algorithm, workspace, bytes,
                  alpha, beta);
}
cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, Filter w,
                                           const void* w_data, Tensor dy, const void* dy_data, Conv conv,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace,
                                           std::size_t bytes, const void* beta, Tensor dx, void* dx_data) {
  return convolve(handle, {*dx, *w, *dy, *conv}, {dx_data, w_data, dy_data}, 0, algorithm, workspace, bytes,
                  alpha, beta);
}
cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, Tensor x,
                                             const void* x_data, Tensor dy, const void* dy_data, Conv conv,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace,
                                             std::size_t bytes, const void* beta, Filter dw, void* dw_data) {
  return convolve(handle, {*x, *dw, *dy, *conv}, {x_data, dw_data, dy_data}, 1, algorithm, workspace, bytes,
                  alpha, beta);
}
