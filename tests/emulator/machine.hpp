// The host body of kernels/simt.cuh: a hostile SIMT machine, on which g++ runs the real kernel sources.
//
// A thread is a fibre. Blocks, warps and lanes run in an order shuffled by a seed, and queued work as late as
// the rules allow. A fault is a sticky CUDA error whose text says what happened.
#pragma once

#include <cuda_runtime_api.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <type_traits>

namespace emulator {

using Word = std::uint32_t;
using Site = std::source_location;

int thread();
int block_x();
int block_y();
int blocks_x();
int blocks_y();
void* shared_memory();

void barrier(Site site = Site::current());
float shuffle_xor(float value, int mask, Site site = Site::current());
void load_matrices(Word (&words)[4], const void* row, Site site = Site::current());
void load_matrices_transposed(Word (&words)[4], const void* row, Site site = Site::current());
void mma_bf16(float (&c)[4], const Word (&a)[4], Word b0, Word b1, Site site = Site::current());
void mma_tf32(float (&c)[4], const Word (&a)[4], Word b0, Word b1, Site site = Site::current());

void copy_async(void* to, const void* from);
void commit_copies();
void finish_copies(int pending);
template <int Pending>
void wait_copies() {
  finish_copies(Pending);
}

/// To nearest, ties away from zero.
inline Word round_to_tf32(float value) { return (std::bit_cast<Word>(value) + 0x1000) & ~Word{0x1fff}; }

/// To nearest, ties to even.
Word to_halves(float first, float second);

void copy_wide(void* to, const void* from, bool stores);
template <class T>
T load_wide(const void* from) {
  static_assert(sizeof(T) == 16);
  T value;
  copy_wide(&value, from, false);
  return value;
}
template <class T>
void store_wide(void* to, const T& value) {
  static_assert(sizeof(T) == 16);
  copy_wide(to, &value, true);
}

/// Narrows an allocation to the tensors in it, in the stream's order.
void mark_usable(void* start, std::size_t bytes, bool usable);

struct Launch {
  const void* kernel;
  dim3 grid;
  int threads;
  std::size_t shared_bytes;
  void (*entry)(const void* arguments);
};

cudaError_t launch(cudaStream_t stream, const Launch& launch, const void* arguments, std::size_t bytes);

template <class Call>
cudaError_t launch(const void* kernel, cudaStream_t stream, dim3 grid, int threads, std::size_t shared_bytes,
                   const Call& call) {
  static_assert(std::is_trivially_copyable_v<Call>, "a kernel's arguments are copied as bytes");
  const auto entry = [](const void* arguments) { (*static_cast<const Call*>(arguments))(); };
  return launch(stream, {kernel, grid, threads, shared_bytes, entry}, &call, sizeof call);
}

/// What a test may set.
struct Settings {
  std::uint64_t seed = 0;
  std::size_t memory_bytes = std::size_t{4} << 30;
  int multiprocessors = 6;
  /// Whether to count the bytes of global memory that kernels touch.
  bool counts_traffic = false;
  /// Stands for a GPU on which our tensor-core code is wrong. MANIERA_EMULATOR_BROKEN_MMA sets it too.
  bool broken_mma = false;
};

/// What a test may count. Launches are the host's, so those inside a graph count once, at its capture.
struct Counts {
  long launches = 0, graph_launches = 0, waits_for_all = 0, allocations = 0, cudnn_calls = 0;
  /// Each byte counts once for a launch that reads it, and once for one that writes it.
  long wide_bytes = 0, narrow_bytes = 0;
};

extern Settings settings;
extern Counts counts;

/// As a new process would.
void clear_fault();

}  // namespace emulator
