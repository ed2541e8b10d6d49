// maniera::Cuda. The kernels are headers of this one file, which nvcc compiles for GPUs and g++ for the
// emulator.
#include <nvtx3/nvToolsExt.h>

#include <bit>

#include "arithmetic.cuh"
#include "loss.cuh"
#include "maniera/backend/operation_list.hpp"
#include "matmul.cuh"
#include "normalise.cuh"
#include "rearrange.cuh"
#include "reduce.cuh"
#include "residual.cuh"
#include "stack/launch.cuh"
#include "tower.cuh"
#include "transformer.cuh"
#include "update.cuh"

namespace maniera {
namespace {

/// A named span in Nsight's timelines.
struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

void* allocate_block(std::size_t bytes) { return cuda::device_bytes(bytes).release(); }
void release_block(void* block) { cuda::DeviceBytes(static_cast<char*>(block)).reset(); }

template <class Operation>
std::optional<Index> room_if_fused(const cuda::Context& context, const Operation& operation) {
  return context.options.kernels == cuda::Kernels::fused ? cuda::room_for(context, operation) : std::nullopt;
}

}  // namespace

std::optional<std::string> Cuda::obstacle() {
  int count = 0;
  int device = 0;
  cudaDeviceProp properties{};
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) status = cudaGetDevice(&device);
  if (status == cudaSuccess) status = cudaGetDeviceProperties(&properties, device);
  if (status == cudaErrorInsufficientDriver)
    return concat("there is no NVIDIA driver for CUDA ", CUDART_VERSION / 1000, " or later");
  if (status != cudaSuccess) return cudaGetErrorString(status);
  if (properties.major >= 8) return std::nullopt;
  return concat(properties.name, " has compute capability ", properties.major, '.', properties.minor,
                ", and 8.0 is needed");
}

std::optional<std::string> Cuda::missing_library() {
  const std::optional<Error> error = catch_error([] {
    const cuda::CublasFunctions cublas;
    const cuda::CudnnFunctions cudnn;
#if defined(MANIERA_NCCL)
    const cuda::NcclFunctions nccl;
#endif
  });
  return error ? std::optional<std::string>(error->what()) : std::nullopt;
}

void Cuda::choose_gpu(int local_rank) {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess && count > 0)
    MANIERA_CUDA_CALL(cudaSetDevice, local_rank % count);
}

Cuda::Cuda(const cuda::Options& options) {
  if (const std::optional<std::string> reason = obstacle())
    fail(ErrorKind::device, "cannot use a GPU: ", *reason);
  context_ = std::make_unique<cuda::Context>(options);
}

Cuda::~Cuda() = default;

std::shared_ptr<Cuda> Cuda::sibling() const {
  MANIERA_CUDA_CALL(cudaSetDevice, context_->device);
  return std::make_shared<Cuda>(options());
}

const cuda::Options& Cuda::options() const { return context_->options; }

std::string Cuda::name() const {
  return concat(context_->properties.name, ", ", cuda::name(options().precision), ", ",
                cuda::name(options().kernels), " kernels");
}

/// The largest model, the paper's style encoder, keeps 1.2 MB for a move. This leaves half of the memory
/// free.
Index Cuda::boards_at_once() const {
  return std::max<Index>(64,
                         static_cast<Index>(std::bit_floor(context_->properties.totalGlobalMem / 2'400'000)));
}

Memory Cuda::memory() { return {allocate_block, release_block, cuda::mark_usable}; }

void Cuda::upload_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (context_->recording != nullptr)
    return context_->recording->upload(static_cast<char*>(to), static_cast<const char*>(from), bytes);
  context_->uploads.copy(static_cast<char*>(to), static_cast<const char*>(from), bytes);
}

void Cuda::download_bytes(void* to, const void* from, std::size_t bytes) {
  precondition(context_->recording == nullptr, "a repeated step cannot download");
  MANIERA_CUDA_CALL(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToHost, context_->stream.get());
  MANIERA_CUDA_CALL(cudaStreamSynchronize, context_->stream.get());
  if (context_->nccl) context_->nccl->check();
}

void Cuda::queue(const char* name, const std::function<void(cuda::Context&)>& launch) {
  if (context_->recording != nullptr && !context_->recording->note(name)) return;
  const Range range(name);
  const Arena::Scope scope(context_->scratch);
  launch(*context_);
}

void Cuda::on_stream(const char* name, const std::function<void(void*)>& launch) {
  queue(name, [&](cuda::Context& context) { launch(context.stream.get()); });
}

template <class Operation>
void Cuda::run(const Operation& operation) {
  queue(op::name_of(operation), [&](cuda::Context& context) { cuda::run(context, operation); });
}

#define MANIERA_INSTANTIATE(Operation) template void Cuda::run(const op::Operation<float>&);
MANIERA_PLAIN_OPERATIONS(MANIERA_INSTANTIATE)
MANIERA_FUSED_OPERATIONS(MANIERA_INSTANTIATE)

std::optional<Index> Cuda::room_for(const op::ResidualBlock<float>& operation) const {
  return room_if_fused(*context_, operation);
}
std::optional<Index> Cuda::room_for(const op::ConvStack<float>& operation) const {
  return room_if_fused(*context_, operation);
}
std::optional<Index> Cuda::room_for(const op::Tower<float>& operation) const {
  return room_if_fused(*context_, operation);
}
std::optional<Index> Cuda::room_for(const op::TransformerBlock<float>& operation) const {
  return room_if_fused(*context_, operation);
}

void Cuda::repeat(Replay& replay, const std::function<void()>& step) {
  const Range range("step");
  if (!options().graphs) return step();
  if (!replay.recording)
    replay.recording = std::make_shared<cuda::Recording>(context_->stream.get(), context_->uploads);
  struct Active {
    cuda::Recording*& recording;
    ~Active() { recording = nullptr; }
  } const active{context_->recording = static_cast<cuda::Recording*>(replay.recording.get())};
  active.recording->run(step);
}

void Cuda::join(Ranks& ranks) {
  context_->nccl.emplace(ranks, context_->stream.get(), context_->properties.uuid);
}

void Cuda::begin_sum(float* values, Index count) {
  precondition(context_->nccl.has_value(), "a sum over the ranks needs join()");
  queue("BeginSum", [&](cuda::Context& context) { context.nccl->begin_sum(values, count); });
}

void Cuda::finish_sums() {
  precondition(context_->nccl.has_value(), "a sum over the ranks needs join()");
  queue("FinishSums", [](cuda::Context& context) { context.nccl->finish_sums(); });
}

double Cuda::seconds(const std::function<void()>& work) {
  const cuda::Event start = cuda::make_event(cudaEventDefault);
  const cuda::Event end = cuda::make_event(cudaEventDefault);
  MANIERA_CUDA_CALL(cudaEventRecord, start.get(), context_->stream.get());
  work();
  MANIERA_CUDA_CALL(cudaEventRecord, end.get(), context_->stream.get());
  MANIERA_CUDA_CALL(cudaEventSynchronize, end.get());
  float milliseconds = 0;
  MANIERA_CUDA_CALL(cudaEventElapsedTime, &milliseconds, start.get(), end.get());
  return milliseconds / 1e3;
}

}  // namespace maniera
