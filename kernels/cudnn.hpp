// Convolutions through cuDNN, on channels-last fp32 tensors with weights as [out, height, width, in].
#pragma once

#include <cudnn.h>

#include <array>
#include <map>
#include <span>

#include "library.hpp"
#include "maniera/backend/cuda.hpp"

namespace maniera::cuda {

struct CudnnFunctions {
  Library library{concat("libcudnn.so.", CUDNN_MAJOR), "cudnnGetErrorString"};
  MANIERA_LIBRARY_CALL(cudnnCreate);
  MANIERA_LIBRARY_CALL(cudnnDestroy);
  MANIERA_LIBRARY_CALL(cudnnSetStream);
  MANIERA_LIBRARY_CALL(cudnnCreateTensorDescriptor);
  MANIERA_LIBRARY_CALL(cudnnCreateFilterDescriptor);
  MANIERA_LIBRARY_CALL(cudnnCreateConvolutionDescriptor);
  MANIERA_LIBRARY_CALL(cudnnDestroyTensorDescriptor);
  MANIERA_LIBRARY_CALL(cudnnDestroyFilterDescriptor);
  MANIERA_LIBRARY_CALL(cudnnDestroyConvolutionDescriptor);
  MANIERA_LIBRARY_CALL(cudnnSetTensor4dDescriptor);
  MANIERA_LIBRARY_CALL(cudnnSetFilter4dDescriptor);
  MANIERA_LIBRARY_CALL(cudnnSetConvolution2dDescriptor);
  MANIERA_LIBRARY_CALL(cudnnSetConvolutionMathType);
  MANIERA_LIBRARY_CALL(cudnnGetConvolutionForwardAlgorithm_v7);
  MANIERA_LIBRARY_CALL(cudnnGetConvolutionBackwardDataAlgorithm_v7);
  MANIERA_LIBRARY_CALL(cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  MANIERA_LIBRARY_CALL(cudnnGetConvolutionForwardWorkspaceSize);
  MANIERA_LIBRARY_CALL(cudnnGetConvolutionBackwardDataWorkspaceSize);
  MANIERA_LIBRARY_CALL(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  MANIERA_LIBRARY_CALL(cudnnConvolutionForward);
  MANIERA_LIBRARY_CALL(cudnnConvolutionBackwardData);
  MANIERA_LIBRARY_CALL(cudnnConvolutionBackwardFilter);
};

class Cudnn : CudnnFunctions {
 public:
  /// cuDNN's default for fp32 tensors is TF32, which it keeps unless the precision is fp32.
  Cudnn(cudaStream_t stream, Precision precision, Arena& scratch)
      : math_(precision == Precision::fp32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH), scratch_(scratch) {
    cudnnCreate(&handle_);
    cudnnSetStream(handle_, stream);
    cudnnCreateTensorDescriptor(&x_);
    cudnnCreateTensorDescriptor(&y_);
    cudnnCreateFilterDescriptor(&filter_);
    cudnnCreateConvolutionDescriptor(&conv_);
  }
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;
  ~Cudnn() {
    cudnnDestroyConvolutionDescriptor.unchecked(conv_);
    cudnnDestroyFilterDescriptor.unchecked(filter_);
    cudnnDestroyTensorDescriptor.unchecked(y_);
    cudnnDestroyTensorDescriptor.unchecked(x_);
    cudnnDestroy.unchecked(handle_);
  }

  void forward(const op::ConvShape& s, const float* x, const float* weight, float* y) {
    const auto [algorithm, room, bytes] =
        plan<cudnnConvolutionFwdAlgoPerf_t>(s, 0, cudnnGetConvolutionForwardAlgorithm_v7,
                                            cudnnGetConvolutionForwardWorkspaceSize, x_, filter_, y_);
    cudnnConvolutionForward(handle_, &one_, x_, x, filter_, weight, conv_, algorithm, room, bytes, &zero_, y_,
                            y);
  }

  void backward_data(const op::ConvShape& s, const float* dy, const float* weight, Gradient<float> dx) {
    const auto [algorithm, room, bytes] = plan<cudnnConvolutionBwdDataAlgoPerf_t>(
        s, 1, cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnGetConvolutionBackwardDataWorkspaceSize,
        filter_, y_, x_);
    cudnnConvolutionBackwardData(handle_, &one_, filter_, weight, y_, dy, conv_, algorithm, room, bytes,
                                 dx.add ? &one_ : &zero_, x_, dx.data);
  }

  void backward_filter(const op::ConvShape& s, const float* x, const float* dy, float* dweight) {
    const auto [algorithm, room, bytes] = plan<cudnnConvolutionBwdFilterAlgoPerf_t>(
        s, 2, cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnnGetConvolutionBackwardFilterWorkspaceSize,
        x_, y_, filter_);
    cudnnConvolutionBackwardFilter(handle_, &one_, x_, x, y_, dy, conv_, algorithm, room, bytes, &zero_,
                                   filter_, dweight);
  }

 private:
  struct Choice {
    int algorithm;
    std::size_t bytes;
  };
  template <class Algorithm>
  struct Plan {
    Algorithm algorithm;
    void* room;
    std::size_t bytes;
  };

  void describe(const op::ConvShape& s) {
    require(s.squares() * std::max(s.in, s.out) <= INT32_MAX, "a convolution of ", s.boards,
            " boards is too large for cuDNN; lower the batch size");
    cudnnSetTensor4dDescriptor(x_, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, s.boards, s.in, s.height, s.width);
    cudnnSetTensor4dDescriptor(y_, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, s.boards, s.out, s.height, s.width);
    cudnnSetFilter4dDescriptor(filter_, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, s.out, s.in, s.kernel_height,
                               s.kernel_width);
    cudnnSetConvolution2dDescriptor(conv_, s.kernel_height / 2, s.kernel_width / 2, 1, 1, 1, 1,
                                    CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    cudnnSetConvolutionMathType(conv_, math_);
  }

  /// The first deterministic algorithm in cuDNN's ranking. The three passes differ in the order of their
  /// descriptors: two inputs, then the output.
  template <class Candidate, class Rank, class Measure, class A, class B, class C>
  Plan<decltype(Candidate::algo)> plan(const op::ConvShape& s, int pass, const Rank& rank,
                                       const Measure& measure, A a, B b, C c) {
    constexpr std::size_t most_bytes = std::size_t{1} << 30;
    describe(s);
    const std::array<Index, 8> key{pass, s.boards, s.height,        s.width,
                                   s.in, s.out,    s.kernel_height, s.kernel_width};
    if (!choices_.contains(key)) {
      std::array<Candidate, 16> candidates{};
      int count = 0;
      rank(handle_, a, b, conv_, c, static_cast<int>(candidates.size()), &count, candidates.data());
      for (const Candidate& candidate : std::span(candidates).first(count)) {
        std::size_t bytes = 0;
        if (candidate.status == CUDNN_STATUS_SUCCESS && candidate.determinism == CUDNN_DETERMINISTIC &&
            measure.unchecked(handle_, a, b, conv_, c, candidate.algo, &bytes) == CUDNN_STATUS_SUCCESS &&
            bytes <= most_bytes)
          choices_.try_emplace(key, Choice{candidate.algo, bytes});
      }
      require(choices_.contains(key), "cuDNN has no deterministic algorithm for a ", s.kernel_height, "x",
              s.kernel_width, " convolution of ", Shape{s.boards, s.height, s.width, s.in});
    }
    const Choice& choice = choices_.at(key);
    return {static_cast<decltype(Candidate::algo)>(choice.algorithm),
            scratch_.allocate<char>(static_cast<Index>(choice.bytes)), choice.bytes};
  }

  cudnnMathType_t math_;
  Arena& scratch_;
  float zero_ = 0, one_ = 1;
  cudnnHandle_t handle_ = nullptr;
  cudnnTensorDescriptor_t x_ = nullptr, y_ = nullptr;
  cudnnFilterDescriptor_t filter_ = nullptr;
  cudnnConvolutionDescriptor_t conv_ = nullptr;
  std::map<std::array<Index, 8>, Choice> choices_;
};

}  // namespace maniera::cuda
