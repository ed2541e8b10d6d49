// Global and shared memory, and the checks on every access to them.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "internal.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for the program's constants.
extern "C" char __executable_start[], __data_start[];

namespace emulator {
namespace {

constexpr int nan_byte = 0xff;

std::byte* reserve(std::size_t bytes, int protection) {
  void* start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  maniera::require(start != MAP_FAILED, "the emulator could not reserve its memory");
  madvise(start, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(start);
}

std::size_t offset_from(const void* start, const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
}

}  // namespace

namespace heap {
namespace {

constexpr std::size_t capacity = std::size_t{8} << 30;
constexpr std::size_t gap = 4096;

std::byte* const bytes = reserve(capacity, PROT_NONE);
/// A byte for each of the above: 1 if a kernel may touch it.
std::byte* const usable_bytes = reserve(capacity, PROT_READ | PROT_WRITE);
std::size_t end = 0;
std::size_t in_use = 0;
/// Sizes by offset, and offsets by size.
std::map<std::size_t, std::size_t> live;
std::multimap<std::size_t, std::size_t> freed;

/// For each byte, the latest launch that has read it and the latest that has written it.
auto* const touches = reinterpret_cast<std::uint16_t*>(reserve(4 * capacity, PROT_READ | PROT_WRITE));
std::uint16_t launch_number = 0;

void count_traffic(const void* start, std::size_t size, bool is_wide, bool write) {
  std::uint16_t* touch = touches + 2 * offset_from(bytes, start) + (write ? 1 : 0);
  for (std::size_t i = 0; i < size; ++i)
    (is_wide ? counts.wide_bytes : counts.narrow_bytes) +=
        std::exchange(touch[2 * i], launch_number) != launch_number ? 1 : 0;
}

}  // namespace

void* allocate(std::size_t size) {
  if (size > settings.memory_bytes - std::min(in_use, settings.memory_bytes) ||
      end + size + 2 * gap > capacity)
    return nullptr;
  std::size_t offset = end;
  if (const auto same = freed.find(size); same != freed.end()) {
    offset = same->second;
    freed.erase(same);
  } else {
    end += (size / gap + 2) * gap;
  }
  live[offset] = size;
  in_use += size;
  set_accessible(true);
  std::memset(bytes + offset, nan_byte, size);
  set_accessible(false);
  mark(bytes + offset, size, true);
  return bytes + offset;
}

bool release(void* block) {
  const auto entry = live.extract(offset_from(bytes, block));
  if (entry.empty()) return false;
  mark(block, entry.mapped(), false);
  in_use -= entry.mapped();
  freed.emplace(entry.mapped(), entry.key());
  return true;
}

bool contains(const void* address) { return offset_from(bytes, address) < capacity; }

bool is_allocated(const void* start, std::size_t size) {
  const std::size_t offset = offset_from(bytes, start);
  const auto after = live.upper_bound(offset);
  return contains(start) && after != live.begin() &&
         offset + size <= std::prev(after)->first + std::prev(after)->second;
}

void mark(const void* start, std::size_t size, bool usable) {
  std::memset(usable_bytes + offset_from(bytes, start), usable ? 1 : 0, size);
}

bool is_usable(const void* start, std::size_t size) {
  if (!contains(start)) return false;
  const std::byte* first = usable_bytes + offset_from(bytes, start);
  return std::all_of(first, first + size, [](std::byte flag) { return flag != std::byte{0}; });
}

void begin_launch() { ++launch_number; }

void set_accessible(bool accessible) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  mprotect(bytes, std::min(capacity, (end / huge_page + 1) * huge_page),
           accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace heap

namespace shared {
namespace {

constexpr std::size_t margin = 1 << 20;
constexpr int several = -1;

/// Who touched a cell, and between which barriers.
struct Touch {
  std::uint32_t interval = 0;
  int thread = 0;
};
struct Cell {
  Touch write, read;
};

std::byte* const region = reserve(most_bytes + 2 * margin, PROT_READ | PROT_WRITE);
std::vector<Cell> cells(most_bytes / 2);
std::size_t size = 0;
std::uint32_t interval = 0;

}  // namespace

std::byte* start() { return region + margin; }

void begin_block(std::size_t bytes) {
  size = bytes;
  std::memset(start(), nan_byte, size);
  pass_barrier();
}

void pass_barrier() { ++interval; }

bool is_near(const void* address) { return offset_from(region, address) < most_bytes + 2 * margin; }

void access(const void* address, std::size_t bytes, std::size_t alignment, bool write, int thread) {
  const std::size_t offset = offset_from(start(), address);
  if (offset >= size || offset + bytes > size)
    return fault(concat("out of bounds: thread ", thread, " at byte ", static_cast<std::ptrdiff_t>(offset),
                        " of ", size, " of shared memory"));
  if ((offset & (alignment - 1)) != 0)
    return fault(concat("misaligned: thread ", thread, " at byte ", offset, " of shared memory"));
  const auto by_another = [&](const Touch& touch) {
    return touch.interval == interval && touch.thread != thread;
  };
  for (std::size_t i = offset / 2; i < (offset + bytes + 1) / 2; ++i) {
    Cell& cell = cells[i];
    if (by_another(cell.write) || (write && by_another(cell.read)))
      return fault(concat("race: thread ", thread, " and another at byte ", 2 * i,
                          " of shared memory, with no barrier between"));
    (write ? cell.write : cell.read) = {interval, !write && by_another(cell.read) ? several : thread};
  }
}

}  // namespace shared

void check_access(const void* address, std::size_t bytes, std::size_t alignment, bool write, int thread) {
  if (shared::is_near(address)) return shared::access(address, bytes, alignment, write, thread);
  const char* verb = write ? " writes " : " reads ";
  if (heap::contains(address)) {
    if (!heap::is_usable(address, bytes))
      return fault(concat("out of bounds: thread ", thread, verb, bytes, " bytes of global memory"));
    if ((reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) != 0)
      fault(concat("misaligned: thread ", thread, verb, bytes, " bytes of global memory"));
    if (settings.counts_traffic) heap::count_traffic(address, bytes, alignment == 16, write);
  } else if (write ||
             offset_from(__executable_start, address) >= offset_from(__executable_start, __data_start)) {
    fault(concat("host memory: thread ", thread, verb, address));
  }
}

}  // namespace emulator
