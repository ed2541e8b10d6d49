// All that the kernels use of the machine, twice: as PTX, and as calls to the emulator in tests/emulator/.
//
// A block has 256 threads unless its kernel says otherwise, and only dynamic shared memory. With g = lane / 4
// and t = lane % 4, and a "word" being one TF32 value or two of bf16 along k, mma's fragments are:
//   a[0..3]: rows g, g + 8, g, g + 8 and words t, t, t + 4, t + 4 of a 16-row tile;
//   b0, b1:  column g and words t, t + 4 of an 8-column tile;
//   c[0..3]: rows g, g, g + 8, g + 8 and columns 2t, 2t + 1, 2t, 2t + 1.
#pragma once

#include <cuda_bf16.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#include "status.hpp"

#if defined(MANIERA_EMULATED)
#include "emulator/machine.hpp"
#define MANIERA_KERNEL_OF(threads, blocks) void
#define MANIERA_UNROLLED_BY_8
#define MANIERA_UNROLLED
#define MANIERA_ROLLED
#else
/// `blocks` of them have to fit a multiprocessor's registers.
#define MANIERA_KERNEL_OF(threads, blocks) __global__ void __launch_bounds__(threads, blocks)
#define MANIERA_UNROLLED_BY_8 _Pragma("unroll 8")
#define MANIERA_UNROLLED _Pragma("unroll")
#define MANIERA_ROLLED _Pragma("unroll 1")
#endif
#define MANIERA_KERNEL_FOR(blocks) MANIERA_KERNEL_OF(256, blocks)
#define MANIERA_KERNEL MANIERA_KERNEL_FOR(2)

namespace maniera::cuda {

using Word = std::uint32_t;

inline constexpr int block_threads = 256;
inline constexpr int block_warps = block_threads / 32;
/// What a consumer card (compute capability 8.6, 8.9) gives one block.
inline constexpr std::size_t most_shared_bytes = std::size_t{99} << 10;

struct Grid {
  Index x;
  Index y = 1;
  std::size_t shared_bytes = 0;
  int threads = block_threads;
};

/// What one 128-bit access moves.
struct alignas(16) Wide {
  Word words[4];
};

inline bool is_wide_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % 16 == 0;
}

#if defined(MANIERA_EMULATED)

using emulator::barrier, emulator::shuffle_xor, emulator::shared_memory;
using emulator::block_x, emulator::block_y, emulator::blocks_x, emulator::blocks_y, emulator::thread;
using emulator::commit_copies, emulator::copy_async, emulator::wait_copies;
using emulator::load_matrices, emulator::load_matrices_transposed, emulator::mma_bf16, emulator::mma_tf32;

inline float as_float(Word word) { return std::bit_cast<float>(word); }
inline Word as_word(float value) { return std::bit_cast<Word>(value); }
inline Word to_tf32(float value) { return emulator::round_to_tf32(value); }

inline float inverse_root(float value) { return 1 / std::sqrt(value); }
inline float power_of_two(float value) { return std::exp2(value); }
inline float reciprocal(float value) { return 1 / value; }
using emulator::load_wide, emulator::store_wide, emulator::to_halves;

inline constexpr auto mark_usable = emulator::mark_usable;

template <class... Parameters>
void start(void (*kernel)(Parameters...), cudaStream_t stream, Grid grid, Parameters... arguments) {
  MANIERA_CUDA_CALL(emulator::launch, reinterpret_cast<const void*>(kernel), stream, dim3(grid.x, grid.y),
                    grid.threads, grid.shared_bytes, [=] { kernel(arguments...); });
}

#else

__device__ inline int thread() { return threadIdx.x; }
__device__ inline int block_x() { return blockIdx.x; }
__device__ inline int block_y() { return blockIdx.y; }
__device__ inline int blocks_x() { return gridDim.x; }
__device__ inline int blocks_y() { return gridDim.y; }

__device__ inline void barrier() { __syncthreads(); }
__device__ inline float shuffle_xor(float value, int mask) {
  return __shfl_xor_sync(0xffffffff, value, mask);
}

__device__ inline void* shared_memory() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return bytes;
}

__device__ inline Word shared_address(const void* pointer) {
  return static_cast<Word>(__cvta_generic_to_shared(pointer));
}

/// 16 aligned bytes from global to shared memory. They are there once wait_copies() has passed their group.
__device__ inline void copy_async(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from))
               : "memory");
}
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
/// Until at most `Pending` of this thread's latest groups are unfinished.
template <int Pending>
__device__ void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Four matrices of 8 rows of 16 bytes. Lane i names row i % 8 of matrix i / 8, and gets word t of row g of
/// each.
__device__ inline void load_matrices(Word (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}
/// The same, but a lane gets the 16-bit value g of rows 2t and 2t + 1.
__device__ inline void load_matrices_transposed(Word (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

__device__ inline void mma_bf16(float (&c)[4], const Word (&a)[4], Word b0, Word b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
__device__ inline void mma_tf32(float (&c)[4], const Word (&a)[4], Word b0, Word b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ inline float as_float(Word word) { return __uint_as_float(word); }
__device__ inline Word as_word(float value) { return __float_as_uint(value); }
__device__ inline Word to_tf32(float value) {
  Word word;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(value));
  return word;
}

/// These three are one instruction each, and off by up to two units in the last place.
__device__ inline float inverse_root(float value) { return rsqrtf(value); }
__device__ inline float power_of_two(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
__device__ inline float reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

/// Two of bf16, rounded to nearest, the first in the low half.
__device__ inline Word to_halves(float first, float second) {
  Word word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
  return word;
}

/// Any 16 bytes at an aligned address, in one access.
template <class T>
__device__ T load_wide(const void* from) {
  static_assert(sizeof(T) == 16);
  const uint4 words = *static_cast<const uint4*>(from);
  T value;
  memcpy(&value, &words, 16);
  return value;
}
template <class T>
__device__ void store_wide(void* to, const T& value) {
  static_assert(sizeof(T) == 16);
  uint4 words;
  memcpy(&words, &value, 16);
  *static_cast<uint4*>(to) = words;
}

inline constexpr decltype(Memory::mark) mark_usable = nullptr;

template <class... Parameters>
void start(void (*kernel)(Parameters...), cudaStream_t stream, Grid grid, Parameters... arguments) {
  void* addresses[]{&arguments...};
  MANIERA_CUDA_CALL(cudaLaunchKernel, reinterpret_cast<const void*>(kernel), dim3(grid.x, grid.y),
                    dim3(grid.threads), addresses, grid.shared_bytes, stream);
}

#endif

__device__ inline float half_of(Word halves, int which) {
  return as_float(which == 0 ? halves << 16 : halves & 0xffff0000);
}

__device__ inline int lane() { return thread() & 31; }
__device__ inline int warp() { return thread() >> 5; }

template <class Layout>
__device__ Layout& shared() {
  static_assert(sizeof(Layout) <= most_shared_bytes);
  return *static_cast<Layout*>(shared_memory());
}

/// An empty grid launches nothing.
template <class... Parameters>
void launch(cudaStream_t stream, void (*kernel)(Parameters...), Grid grid,
            std::type_identity_t<Parameters>... arguments) {
  if (grid.x == 0 || grid.y == 0) return;
  require(grid.x <= INT32_MAX && grid.y <= UINT16_MAX, "a grid of ", grid.x, " x ", grid.y,
          " blocks is too large for CUDA");
  if (grid.shared_bytes > std::size_t{48} << 10) {
    MANIERA_CUDA_CALL(cudaFuncSetAttribute, reinterpret_cast<const void*>(kernel),
                      cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(most_shared_bytes));
  }
  start<Parameters...>(kernel, stream, grid, arguments...);
}

}  // namespace maniera::cuda
