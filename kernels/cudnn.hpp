// Convolutions through cuDNN's graph interface, on channels-last tensors of fp32 or bf16 with weights as
// [out, height, width, in].
#pragma once

#include <cudnn.h>

#include <array>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "library.hpp"
#include "maniera/backend/cuda.hpp"
#include "values.cuh"

namespace maniera::cuda {

struct CudnnFunctions {
  Library library{concat("libcudnn.so.", CUDNN_MAJOR), "cudnnGetErrorString"};
  MANIERA_LIBRARY_CALL(cudnnCreate);
  MANIERA_LIBRARY_CALL(cudnnDestroy);
  MANIERA_LIBRARY_CALL(cudnnSetStream);
  MANIERA_LIBRARY_CALL(cudnnBackendCreateDescriptor);
  MANIERA_LIBRARY_CALL(cudnnBackendDestroyDescriptor);
  MANIERA_LIBRARY_CALL(cudnnBackendSetAttribute);
  MANIERA_LIBRARY_CALL(cudnnBackendGetAttribute);
  MANIERA_LIBRARY_CALL(cudnnBackendFinalize);
  MANIERA_LIBRARY_CALL(cudnnBackendExecute);
};

class CudnnDescriptor {
 public:
  CudnnDescriptor(const CudnnFunctions& calls, cudnnBackendDescriptorType_t type) : calls_(calls) {
    calls.cudnnBackendCreateDescriptor(type, &raw);
  }
  CudnnDescriptor(const CudnnDescriptor&) = delete;
  CudnnDescriptor& operator=(const CudnnDescriptor&) = delete;
  ~CudnnDescriptor() { calls_.cudnnBackendDestroyDescriptor.unchecked(raw); }

  template <class T>
  CudnnDescriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                       std::initializer_list<T> values) {
    calls_.cudnnBackendSetAttribute(raw, name, type, std::ssize(values), values.begin());
    return *this;
  }
  CudnnDescriptor& set(cudnnBackendAttributeName_t name, std::initializer_list<std::int64_t> numbers) {
    return set(name, CUDNN_TYPE_INT64, numbers);
  }
  CudnnDescriptor& set(cudnnBackendAttributeName_t name, const CudnnDescriptor& other) {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {other.raw});
  }

  /// Returns how many of `values` it has filled.
  template <class T>
  std::size_t get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T* values,
                  std::int64_t most = 1) const {
    std::int64_t count = 0;
    calls_.cudnnBackendGetAttribute(raw, name, type, most, &count, values);
    return std::min(count, most);
  }

  CudnnDescriptor& finish() {
    calls_.cudnnBackendFinalize(raw);
    return *this;
  }
  [[nodiscard]] bool can_finish() const {
    return calls_.cudnnBackendFinalize.unchecked(raw) == CUDNN_STATUS_SUCCESS;
  }

  cudnnBackendDescriptor_t raw = nullptr;

 private:
  const CudnnFunctions& calls_;
};

/// Which of x, the weights and y a convolution writes from the other two.
enum class ConvPass : std::uint8_t { backward_data, backward_weights, forward };

/// One convolution's descriptors, which live together since they point at each other.
class CudnnGraph {
 public:
  /// It needs no GPU.
  CudnnGraph(const CudnnFunctions& calls, const op::ConvShape& s, ConvPass pass, bool is_half,
             Index alignment)
      : calls_(calls) {
    const auto tensor = [&](Index id, Index count, Index channels, Index height,
                            Index width) -> CudnnDescriptor& {
      return add(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
          .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
               {is_half ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT})
          .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {count, channels, height, width})
          .set(CUDNN_ATTR_TENSOR_STRIDES, {height * width * channels, 1, width * channels, channels})
          .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
          .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {alignment})
          .finish();
    };
    const CudnnDescriptor& conv =
        add(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, {CUDNN_CROSS_CORRELATION})
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
            .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {s.kernel_height / 2, s.kernel_width / 2})
            .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {s.kernel_height / 2, s.kernel_width / 2})
            .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
            .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1})
            .finish();
    const Names names = names_of(pass);
    operation_ = &add(names.operation)
                      .set(names.x, tensor(1, s.boards, s.in, s.height, s.width))
                      .set(names.weights, tensor(2, s.out, s.in, s.kernel_height, s.kernel_width))
                      .set(names.y, tensor(3, s.boards, s.out, s.height, s.width))
                      .set(names.conv, conv)
                      .set(names.alpha, CUDNN_TYPE_FLOAT, {1.F})
                      .set(names.beta, CUDNN_TYPE_FLOAT, {0.F})
                      .finish();
  }
  CudnnGraph(const CudnnGraph&) = delete;
  CudnnGraph& operator=(const CudnnGraph&) = delete;
  ~CudnnGraph() {
    while (!all_.empty()) all_.pop_back();
  }

  /// Takes the first engine in cuDNN's ranking that is deterministic and as exact as `precision` asks.
  void choose_plan(cudnnHandle_t handle, Precision precision) {
    constexpr std::int64_t most_bytes = std::int64_t{1} << 30;
    const CudnnDescriptor& graph = add(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                                       .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, *operation_)
                                       .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle})
                                       .finish();
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (cudnnBackendDescriptor_t candidate : ranked(graph, mode)) {
        if (!allows(candidate, precision)) continue;
        const CudnnDescriptor& own =
            add(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle})
                .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, {candidate});
        if (!own.can_finish()) continue;
        own.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &workspace_bytes);
        if (workspace_bytes > most_bytes) continue;
        plan = own.raw;
        return;
      }
    }
  }

  /// Null until one is chosen.
  cudnnBackendDescriptor_t plan = nullptr;
  std::int64_t workspace_bytes = 0;

 private:
  struct Names {
    cudnnBackendDescriptorType_t operation;
    cudnnBackendAttributeName_t x, weights, y, conv, alpha, beta;
  };

  static Names names_of(ConvPass pass) {
#define MANIERA_NAMES(operation, prefix, x, weights, y)                                             \
  {                                                                                                 \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##operation##_DESCRIPTOR, prefix##_##x, prefix##_##weights, \
        prefix##_##y, prefix##_CONV_DESC, prefix##_ALPHA, prefix##_BETA                             \
  }
    if (pass == ConvPass::forward)
      return MANIERA_NAMES(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD, X, W, Y);
    if (pass == ConvPass::backward_data)
      return MANIERA_NAMES(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY);
    return MANIERA_NAMES(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY);
#undef MANIERA_NAMES
  }

  CudnnDescriptor& add(cudnnBackendDescriptorType_t type) { return all_.emplace_back(calls_, type); }

  std::vector<cudnnBackendDescriptor_t> ranked(const CudnnDescriptor& graph, cudnnBackendHeurMode_t mode) {
    const CudnnDescriptor& heuristics = add(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                            .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                                            .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {mode});
    if (!heuristics.can_finish()) return {};
    std::int64_t count = 0;
    calls_.cudnnBackendGetAttribute(heuristics.raw, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                    CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr);
    std::vector<cudnnBackendDescriptor_t> candidates(count);
    for (cudnnBackendDescriptor_t& candidate : candidates)
      candidate = add(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).raw;
    if (count > 0)
      candidates.resize(heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                       candidates.data(), count));
    return candidates;
  }

  /// On fp32 tensors, tensor cores mean TF32.
  [[nodiscard]] bool allows(cudnnBackendDescriptor_t candidate, Precision precision) const {
    CudnnDescriptor engine(calls_, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    std::int64_t count = 0;
    calls_.cudnnBackendGetAttribute(candidate, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                    &count, &engine.raw);
    std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
    const std::size_t found =
        engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.data(), notes.size());
    return std::ranges::none_of(std::span(notes).first(found), [&](cudnnBackendNumericalNote_t note) {
      return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
             note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
             note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
             (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && precision == Precision::fp32);
    });
  }

  const CudnnFunctions& calls_;
  std::deque<CudnnDescriptor> all_;
  const CudnnDescriptor* operation_ = nullptr;
};

class Cudnn : CudnnFunctions {
 public:
  Cudnn(cudaStream_t stream, Precision precision, Arena& scratch) : precision_(precision), scratch_(scratch) {
    const auto turn = take_turn();
    cudnnCreate(&handle_);
    cudnnSetStream(handle_, stream);
  }
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;
  ~Cudnn() {
    const auto turn = take_turn();
    graphs_.clear();
    cudnnDestroy.unchecked(handle_);
  }

  /// The three have one type.
  void convolve(const op::ConvShape& s, ConvPass pass, Values x, Values weights, Values y) {
    require(s.squares() * std::max(s.in, s.out) <= INT32_MAX, "a convolution of ", s.boards,
            " boards is too large for cuDNN; lower the batch size");
    const Index alignment = suits_wide_runs(0, {x, weights, y}) ? 16 : 4;
    const std::array<Index, 9> key{
        static_cast<Index>(pass), alignment,     s.boards, s.height, s.width, s.in, s.out,
        s.kernel_height,          s.kernel_width};
    const auto [entry, is_new] =
        graphs_.try_emplace(key, static_cast<const CudnnFunctions&>(*this), s, pass, x.half, alignment);
    CudnnGraph& graph = entry->second;
    if (is_new) {
      const auto turn = take_turn();
      graph.choose_plan(handle_, precision_);
    }
    require(graph.plan != nullptr, "cuDNN has no deterministic engine for a ", s.kernel_height, "x",
            s.kernel_width, " convolution of ", Shape{s.boards, s.height, s.width, s.in});
    CudnnDescriptor data(*this, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    data.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {1, 2, 3})
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, {x.data, weights.data, y.data})
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
             {scratch_.allocate_bytes(graph.workspace_bytes)})
        .finish();
    cudnnBackendExecute(handle_, graph.plan, data.raw);
  }

 private:
  Precision precision_;
  Arena& scratch_;
  cudnnHandle_t handle_ = nullptr;
  std::map<std::array<Index, 9>, CudnnGraph> graphs_;
};

}  // namespace maniera::cuda
