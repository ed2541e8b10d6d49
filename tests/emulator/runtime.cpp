// The CUDA runtime's streams, events, graphs and copies, compiled against its real header.
//
// Nothing runs until the host waits for it, and then only what it waits for; so a missing dependency, or a
// pinned buffer that is reused too early, gives wrong values. With an odd seed, copies run as early as they
// may instead.
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "internal.hpp"
#include "maniera/core/system.hpp"

using Clock = std::chrono::steady_clock;

/// A place in a stream.
struct Moment {
  cudaStream_t stream;
  bool passed = false;
  Clock::time_point time{};
};

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
};
struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> graph;
};
struct CUevent_st {
  std::shared_ptr<Moment> moment;
  bool timed;
  /// The stream in which it was last recorded, if that was during a capture.
  cudaStream_t captured_in = nullptr;
};
struct CUstream_st {
  struct Item {
    std::function<void()> work;
    std::shared_ptr<Moment> after{};
    bool is_copy = false;
  };
  std::deque<Item> queue;
  std::unique_ptr<CUgraph_st> capture;
  bool capture_spoilt = false;
};

namespace emulator {

Settings settings{.broken_mma = std::getenv("MANIERA_EMULATOR_BROKEN_MMA") != nullptr};
Counts counts;

namespace {

/// The host's threads use the machine one at a time.
std::recursive_mutex turn;
std::string first_fault;
std::set<cudaStream_t> streams;
thread_local cudaStream_t capturing = nullptr;
/// A second stream that an event has drawn into the capture. Its work is put as late as its join allows.
thread_local cudaStream_t forked = nullptr;
std::map<const char*, std::size_t> pinned;
std::map<const void*, std::size_t> shared_allowance;

/// Marks have no stream. Each takes effect before the first kernel that its thread queued after it.
struct Marks {
  std::deque<std::function<void()>> waiting;
  std::size_t applied = 0;

  [[nodiscard]] std::size_t made() const { return applied + waiting.size(); }
  void apply(std::size_t count) {
    for (; applied < count; ++applied, waiting.pop_front()) waiting.front()();
  }
};
thread_local const std::shared_ptr<Marks> marks = std::make_shared<Marks>();

cudaError_t status() { return has_faulted() ? cudaErrorLaunchFailure : cudaSuccess; }

void run_next(cudaStream_t stream) {
  const CUstream_st::Item item = std::move(stream->queue.front());
  stream->queue.pop_front();
  while (item.after && !item.after->passed) run_next(item.after->stream);
  if (item.work && (!has_faulted() || item.is_copy)) item.work();
}

template <class Condition>
cudaError_t run_while(cudaStream_t stream, Condition condition) {
  if (stream->queue.empty() || !condition()) return status();
  heap::set_accessible(true);
  while (!stream->queue.empty() && condition()) run_next(stream);
  heap::set_accessible(false);
  return status();
}

cudaError_t drain(cudaStream_t stream) {
  return run_while(stream, [] { return true; });
}

void drain_all() {
  ++counts.waits_for_all;
  for (cudaStream_t stream : streams) drain(stream);
  marks->apply(marks->made());
}

/// For calls that a capture forbids: they spoil it.
bool spoils_capture() { return capturing != nullptr && (capturing->capture_spoilt = true); }

cudaError_t push(cudaStream_t stream, CUstream_st::Item item) {
  if (!streams.contains(stream)) return cudaErrorInvalidResourceHandle;
  if (stream->capture) {
    stream->capture->nodes.push_back(std::move(item.work));
    return stream->capture_spoilt ? cudaErrorStreamCaptureInvalidated : status();
  }
  stream->queue.push_back(std::move(item));
  return run_while(stream, [&] { return settings.seed % 2 == 1 && stream->queue.front().is_copy; });
}

bool is_pinned(const void* start, std::size_t bytes) {
  const auto* first = static_cast<const char*>(start);
  const auto after = pinned.upper_bound(first);
  return after != pinned.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second;
}

}  // namespace

bool has_faulted() { return !first_fault.empty(); }

void fault(const std::string& what) {
  if (!has_faulted()) first_fault = what;
  abandon_kernel();
}

void clear_fault() {
  const std::lock_guard lock(turn);
  drain_all();
  first_fault.clear();
}

bool is_capturing(cudaStream_t stream) {
  return stream != nullptr && (stream == capturing || stream == forked);
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(turn);
  return push(stream, {[work = std::move(work), own = marks, earlier = marks->made()] {
                own->apply(earlier);
                work();
              }});
}

void mark_usable(void* start, std::size_t bytes, bool usable) {
  const std::lock_guard lock(turn);
  const auto mark = [=] { heap::mark(start, bytes, usable); };
  if (capturing != nullptr) capturing->capture->nodes.emplace_back(mark);
  if (capturing == nullptr) marks->waiting.emplace_back(mark);
}

cudaError_t launch(cudaStream_t stream, const Launch& l, const void* arguments, std::size_t bytes) {
  const std::lock_guard lock(turn);
  const std::size_t allowed = shared_allowance.try_emplace(l.kernel, std::size_t{48} << 10).first->second;
  if (l.grid.x == 0 || l.grid.x > INT32_MAX || l.grid.y == 0 || l.grid.y > UINT16_MAX || l.grid.z != 1 ||
      l.threads <= 0 || l.threads > 1024 || l.threads % 32 != 0)
    return cudaErrorInvalidConfiguration;
  if (l.shared_bytes > allowed || bytes > 4096) return cudaErrorInvalidValue;
  ++counts.launches;
  const auto* first = static_cast<const char*>(arguments);
  return enqueue(
      stream, [l, copy = std::vector<char>(first, first + bytes)] { run_grid(l, copy.data(), copy.size()); });
}

}  // namespace emulator

using namespace emulator;

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorLaunchFailure: return first_fault.c_str();
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorStreamCaptureUnsupported: return "operation not permitted when stream is capturing";
    default: return "the emulator refused a call";
  }
}

cudaError_t cudaGetLastError() { return status(); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::strcpy(properties->name, "emulator (not a GPU)");
  const long process = maniera::system::process_id();
  std::memcpy(properties->uuid.bytes, &process, sizeof process);
  properties->major = 8;
  properties->minor = 9;
  properties->multiProcessorCount = settings.multiprocessors;
  properties->totalGlobalMem = settings.memory_bytes;
  return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const std::lock_guard lock(turn);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
      static_cast<std::size_t>(value) > shared::most_bytes)
    return cudaErrorInvalidValue;
  shared_allowance[kernel] = value;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** start, std::size_t bytes) {
  const std::lock_guard lock(turn);
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  ++counts.allocations;
  *start = heap::allocate(bytes);
  return *start != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* start) {
  const std::lock_guard lock(turn);
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  drain_all();
  return heap::release(start) ? status() : cudaErrorInvalidValue;
}

cudaError_t cudaHostAlloc(void** start, std::size_t bytes, unsigned) {
  const std::lock_guard lock(turn);
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  ++counts.allocations;
  pinned[static_cast<char*>(*start = std::malloc(bytes))] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* start) {
  const std::lock_guard lock(turn);
  drain_all();
  if (pinned.erase(static_cast<char*>(start)) == 0) return cudaErrorInvalidValue;
  std::free(start);
  return cudaSuccess;
}

/// A copy with pageable memory makes the host wait, as it may on a GPU.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const std::lock_guard lock(turn);
  if (bytes == 0) return status();
  const auto is_where_said = [=](const void* start, bool on_host) {
    return on_host ? !heap::contains(start) : heap::is_allocated(start, bytes);
  };
  const bool up = kind == cudaMemcpyHostToDevice;
  const bool down = kind == cudaMemcpyDeviceToHost;
  if (!is_where_said(to, down) || !is_where_said(from, up)) return cudaErrorInvalidValue;
  const bool pageable = (up && !is_pinned(from, bytes)) || (down && !is_pinned(to, bytes));
  if (pageable && spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  const cudaError_t result = push(stream, {[=] { std::memcpy(to, from, bytes); }, nullptr, true});
  return pageable && result != cudaErrorInvalidResourceHandle ? cudaStreamSynchronize(stream) : result;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  const std::lock_guard lock(turn);
  streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(turn);
  drain(stream);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::lock_guard lock(turn);
  if (is_capturing(stream) && spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  ++counts.waits_for_all;
  return drain(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{nullptr, (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::lock_guard lock(turn);
  event->captured_in = is_capturing(stream) ? stream : nullptr;
  if (event->captured_in != nullptr) return status();
  const auto moment = event->moment = std::make_shared<Moment>(Moment{stream});
  return push(stream, {[=] { *moment = {stream, true, Clock::now()}; }, nullptr, true});
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  const std::lock_guard lock(turn);
  if (event->captured_in == nullptr)
    return is_capturing(stream) ? cudaErrorStreamCaptureIsolation : push(stream, {nullptr, event->moment});
  if (event->captured_in == capturing && (forked == nullptr || forked == stream)) {
    if (std::exchange(forked, stream) == nullptr) stream->capture = std::make_unique<CUgraph_st>();
    return status();
  }
  if (event->captured_in != forked || stream != capturing) return cudaErrorNotSupported;
  const std::unique_ptr<CUgraph_st> branch = std::move(std::exchange(forked, nullptr)->capture);
  stream->capture->nodes.insert(stream->capture->nodes.end(), branch->nodes.begin(), branch->nodes.end());
  return status();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const std::lock_guard lock(turn);
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!event->moment || event->moment->passed) return status();
  return run_while(event->moment->stream, [&] { return !event->moment->passed; });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const std::lock_guard lock(turn);
  if (!start->timed || !end->timed || !start->moment || !end->moment) return cudaErrorInvalidResourceHandle;
  if (!start->moment->passed || !end->moment->passed) return cudaErrorNotReady;
  *milliseconds = std::chrono::duration<float, std::milli>(end->moment->time - start->moment->time).count();
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  const std::lock_guard lock(turn);
  if (capturing != nullptr) return cudaErrorIllegalState;
  capturing = stream;
  stream->capture = std::make_unique<CUgraph_st>();
  stream->capture_spoilt = false;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::lock_guard lock(turn);
  if (stream != capturing) return cudaErrorIllegalState;
  capturing = nullptr;
  if (forked != nullptr) {
    std::exchange(forked, nullptr)->capture.reset();
    stream->capture_spoilt = true;  // A branch was never joined.
  }
  if (stream->capture_spoilt) stream->capture.reset();
  *graph = stream->capture.release();
  return *graph != nullptr ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const std::lock_guard lock(turn);
  ++counts.graph_launches;
  return enqueue(stream, [graph = executable->graph] {
    for (const auto& node : graph->nodes) node();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
