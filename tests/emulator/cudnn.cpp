// A test double for the cuDNN calls that the back end makes, compiled against the real header.
//
// Descriptors are refused as the real library refuses them, which a test compares, and a convolution if its
// tensors or its workspace are too small. Its ranking starts with an engine that is not supported, one that
// is not deterministic, and one on tensor cores.
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <vector>

#include "internal.hpp"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace emulator {
namespace {

enum Engine : std::uint8_t { unsupported, nondeterministic, on_tensor_cores, exact, engine_count };
constexpr std::int64_t workspace_bytes = 1000;

using Numbers = std::vector<std::int64_t>;

/// Each value of an attribute is kept as a number, a pointer too.
struct Descriptor {
  cudnnBackendDescriptorType_t type;
  std::map<cudnnBackendAttributeName_t, Numbers> attributes{};
  bool is_final = false;
  Engine engine = unsupported;

  [[nodiscard]] Numbers operator[](cudnnBackendAttributeName_t name) const {
    return attributes.contains(name) ? attributes.at(name) : Numbers{};
  }
  [[nodiscard]] const Descriptor& part(cudnnBackendAttributeName_t name) const {
    return *std::bit_cast<const Descriptor*>(attributes.at(name).at(0));
  }
};

struct Tensor {
  explicit Tensor(const Descriptor& d)
      : extents(d[CUDNN_ATTR_TENSOR_DIMENSIONS]),
        strides(d[CUDNN_ATTR_TENSOR_STRIDES]),
        id(d[CUDNN_ATTR_TENSOR_UNIQUE_ID].at(0)),
        alignment(d[CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT].at(0)),
        is_half(d[CUDNN_ATTR_TENSOR_DATA_TYPE].at(0) == CUDNN_DATA_BFLOAT16) {}

  [[nodiscard]] std::int64_t size() const { return extents[0] * strides[0]; }
  [[nodiscard]] std::int64_t at(std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w) const {
    return n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3];
  }

  Numbers extents, strides;
  std::int64_t id, alignment;
  bool is_half;
};

struct Problem {
  /// x, the filter and y.
  std::array<Tensor, 3> tensors;
  int output;
  Numbers padding;

  static Problem of(const Descriptor& op) {
    const auto with = [&](int output, auto x, auto w, auto y, auto conv) {
      return Problem{{Tensor(op.part(x)), Tensor(op.part(w)), Tensor(op.part(y))},
                     output,
                     op.part(conv)[CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS]};
    };
    if (op.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
      return with(2, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
    if (op.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
      return with(0, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC);
    return with(1, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC);
  }

  [[nodiscard]] bool fits() const {
    const Numbers &x = tensors[0].extents, &w = tensors[1].extents;
    return x[1] == w[1] && tensors[2].extents == Numbers{x[0], w[0], x[2] + 2 * padding[0] - w[2] + 1,
                                                         x[3] + 2 * padding[1] - w[3] + 1};
  }

  /// Calls visit({index into x, into the filter, into y}) for each product.
  template <class Visit>
  void for_each_product(Visit visit) const {
    const Numbers &x = tensors[0].extents, &w = tensors[1].extents, &y = tensors[2].extents;
    for (std::int64_t square = 0; square < y[0] * y[2] * y[3]; ++square) {
      const std::int64_t image = square / (y[2] * y[3]), row = square / y[3] % y[2], column = square % y[3];
      for (std::int64_t tap = 0; tap < w[2] * w[3]; ++tap) {
        const std::int64_t r = row + tap / w[3] - padding[0], s = column + tap % w[3] - padding[1];
        for (std::int64_t k = 0; r >= 0 && r < x[2] && s >= 0 && s < x[3] && k < y[1]; ++k) {
          const std::array first{tensors[0].at(image, 0, r, s), tensors[1].at(k, 0, tap / w[3], tap % w[3]),
                                 tensors[2].at(image, k, row, column)};
          for (std::int64_t c = 0; c < x[1]; ++c)
            visit(std::array{first[0] + c * tensors[0].strides[1], first[1] + c * tensors[1].strides[1],
                             first[2]});
        }
      }
    }
  }

  void solve(const std::array<void*, 3>& data, bool rounds) const {
    std::array<std::vector<float>, 3> values;
    for (int i = 0; i < 3; ++i) {
      const Tensor& t = tensors[i];
      if (!heap::is_usable(data[i], t.size() * (t.is_half ? 2 : 4)) ||
          std::bit_cast<std::int64_t>(data[i]) % t.alignment != 0)
        return fault("out of bounds or misaligned: a tensor of a cuDNN convolution");
      for (std::int64_t k = 0; k < t.size(); ++k) {
        const float value =
            t.is_half ? std::bit_cast<float>(Word{static_cast<const std::uint16_t*>(data[i])[k]} << 16)
                      : static_cast<const float*>(data[i])[k];
        values[i].push_back(rounds ? std::bit_cast<float>(round_to_tf32(value)) : value);
      }
    }
    std::vector<double> sums(tensors[output].size());
    const int a = (output + 1) % 3, b = (output + 2) % 3;
    for_each_product([&](const std::array<std::int64_t, 3>& at) {
      sums[at[output]] += values[a][at[a]] * values[b][at[b]];
    });
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const auto sum = static_cast<float>(sums[i]);
      if (tensors[output].is_half)
        static_cast<std::uint16_t*>(data[output])[i] = static_cast<std::uint16_t>(to_halves(sum, 0));
      if (!tensors[output].is_half) static_cast<float*>(data[output])[i] = sum;
    }
  }
};

bool is_valid(const Descriptor& d) {
  const auto has = [&](std::size_t count) { return d.attributes.size() == count; };
  const auto least = [&](cudnnBackendAttributeName_t name) { return std::ranges::min(d[name]); };
  switch (d.type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR: return has(5) && least(CUDNN_ATTR_TENSOR_DIMENSIONS) > 0;
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
      return has(7) && least(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS) >= 0;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: return has(2);
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      return has(2) && d.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).engine != unsupported;
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR: return has(3);
    default: return has(6) && Problem::of(d).fits();
  }
}

}  // namespace
}  // namespace emulator

using emulator::Descriptor;

const char* cudnnGetErrorString(cudnnStatus_t status) {
  if (emulator::has_faulted()) return cudaGetErrorString(cudaErrorLaunchFailure);
  return status == CUDNN_STATUS_BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM" : "CUDNN_STATUS_NOT_SUPPORTED";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete static_cast<Descriptor*>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, std::int64_t count,
                                       const void* values) {
  Descriptor& d = *static_cast<Descriptor*>(descriptor);
  const bool is_descriptor = type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  const std::int64_t bytes =
      is_descriptor || type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_VOID_PTR
          ? 8
          : 4;
  emulator::Numbers& numbers = d.attributes[name] = emulator::Numbers(count);
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(&numbers[i], static_cast<const char*>(values) + i * bytes, bytes);
  return d.is_final || (is_descriptor && !d.part(name).is_final) ? CUDNN_STATUS_BAD_PARAM
                                                                 : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  Descriptor& d = *static_cast<Descriptor*>(descriptor);
  d.is_final = emulator::is_valid(d);
  return d.is_final ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, std::int64_t most, std::int64_t* count,
                                       void* values) {
  using namespace emulator;
  const Descriptor& d = *static_cast<Descriptor*>(descriptor);
  if (!d.is_final) return CUDNN_STATUS_BAD_PARAM;
  *count = 1;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS || name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    const bool ranks = name == CUDNN_ATTR_ENGINEHEUR_RESULTS;
    *count = ranks ? engine_count : 1;
    for (std::int64_t i = 0; i < std::min(most, *count); ++i) {
      Descriptor& result = *static_cast<Descriptor**>(values)[i];
      result = {result.type, d.attributes, true, ranks ? static_cast<Engine>(i) : d.engine};
    }
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
    *count = d.engine == nondeterministic || d.engine == on_tensor_cores ? 1 : 0;
    *static_cast<cudnnBackendNumericalNote_t*>(values) = d.engine == nondeterministic
                                                             ? CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC
                                                             : CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *static_cast<std::int64_t*>(values) = workspace_bytes;
  } else {
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_descriptor,
                                  cudnnBackendDescriptor_t data_descriptor) {
  using namespace emulator;
  ++counts.cudnn_calls;
  const Descriptor &plan = *static_cast<Descriptor*>(plan_descriptor),
                   &pack = *static_cast<Descriptor*>(data_descriptor);
  if (!plan.is_final || !pack.is_final) return CUDNN_STATUS_BAD_PARAM;
  const Descriptor& choice = plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  if (choice.engine == nondeterministic) return CUDNN_STATUS_NOT_SUPPORTED;
  const Problem problem =
      Problem::of(choice.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).part(CUDNN_ATTR_OPERATIONGRAPH_OPS));
  const Numbers ids = pack[CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS];
  std::array<void*, 3> data{};
  for (int i = 0; i < 3; ++i)
    data[i] = std::bit_cast<void*>(pack[CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS].at(
        std::ranges::find(ids, problem.tensors[i].id) - ids.begin()));
  const auto work = [=, rounds = choice.engine == on_tensor_cores,
                     room = std::bit_cast<void*>(pack[CUDNN_ATTR_VARIANT_PACK_WORKSPACE].at(0))] {
    if (!heap::is_usable(room, workspace_bytes))
      return fault("out of bounds: the workspace of a cuDNN convolution");
    problem.solve(data, rounds);
  };
  return enqueue(handle->stream, work) == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}
