// What the emulator's parts share.
#pragma once

#include <functional>
#include <string>

#include "machine.hpp"
#include "maniera/core/error.hpp"

namespace emulator {

using maniera::concat;

/// Keeps the first fault. In a kernel it does not return.
void fault(const std::string& what);
[[nodiscard]] bool has_faulted();

/// Queues work, or adds it to the stream's capture.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
[[nodiscard]] bool is_capturing(cudaStream_t stream);

void run_grid(const Launch& launch, const void* arguments, std::size_t bytes);
/// Leaves the kernel for good, if one is running.
void abandon_kernel();

/// The device's memory, which the host can touch only while queued work runs.
namespace heap {

/// Null if there is no room.
void* allocate(std::size_t bytes);
bool release(void* block);
[[nodiscard]] bool contains(const void* address);
[[nodiscard]] bool is_allocated(const void* start, std::size_t bytes);
void mark(const void* start, std::size_t bytes, bool usable);
[[nodiscard]] bool is_usable(const void* start, std::size_t bytes);
void set_accessible(bool accessible);
void begin_launch();

}  // namespace heap

/// A block's shared memory, with the last reader and writer of each two bytes.
namespace shared {

inline constexpr std::size_t most_bytes = std::size_t{99} << 10;

std::byte* start();
void begin_block(std::size_t bytes);
void pass_barrier();
/// Also true a little beyond its ends.
[[nodiscard]] bool is_near(const void* address);
void access(const void* address, std::size_t bytes, std::size_t alignment, bool write, int thread);

}  // namespace shared

/// Checks a kernel's access to anything but its own stack and arguments.
void check_access(const void* address, std::size_t bytes, std::size_t alignment, bool write, int thread);

/// One lane's part in an instruction of the whole warp.
struct Request {
  enum Kind : std::uint8_t { shuffle, load, load_transposed, bf16_product, tf32_product };
  Kind kind;
  /// The shuffle's value and mask, or mma's a and b.
  Word words[6];
  const void* row;
  /// Where the result goes.
  void* result;
};

void execute_for_warp(const Request* lanes, int first_thread);

}  // namespace emulator
