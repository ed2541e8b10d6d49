// A bump allocator. The same requests after a rewind get the same addresses and allocate nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/core/system.hpp"
#include "maniera/core/tensor.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace maniera {

/// Where an arena gets its blocks: the host's heap, or a device's.
struct Memory {
  void* (*allocate)(std::size_t bytes);
  void (*release)(void* block);
  /// Tells a memory checker, if there is one, which bytes are in use.
  void (*mark)(void* start, std::size_t bytes, bool usable) = nullptr;
};

/// While it lives, running out of memory on this thread adds `text` to the message.
class MemoryAdvice {
 public:
  explicit MemoryAdvice(std::string_view text) : previous_(std::exchange(current(), text)) {}
  MemoryAdvice(const MemoryAdvice&) = delete;
  MemoryAdvice& operator=(const MemoryAdvice&) = delete;
  ~MemoryAdvice() { current() = previous_; }

  [[noreturn]] static void fail_for(std::string_view kind, std::size_t bytes) {
    fail(ErrorKind::memory, "out of ", kind, ": could not get ", (bytes >> 20) + 1, " MB more",
         current().empty() ? "" : "; ", current());
  }

 private:
  static std::string_view& current() {
    thread_local std::string_view text;
    return text;
  }

  std::string_view previous_;
};

inline constexpr Memory host_memory{
    [](std::size_t bytes) {
      void* block = operator new(bytes, std::align_val_t(system::huge_page_bytes), std::nothrow);
      if (block == nullptr) MemoryAdvice::fail_for("memory", bytes);
      if (bytes >= system::huge_page_bytes) system::prefer_huge_pages(block, bytes);
      return block;
    },
    [](void* block) { operator delete(block, std::align_val_t(system::huge_page_bytes)); },
#if defined(__SANITIZE_ADDRESS__)
    [](void* start, std::size_t bytes, bool usable) {
      (usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(start, bytes);
    }
#endif
};

class Arena {
 public:
  static constexpr Index alignment = 256;

  /// Frees on destruction whatever was allocated since its construction.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), block_(arena.current_), used_(arena.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { rewind(); }
    void rewind() { arena_.rewind_to(block_, used_); }

   private:
    Arena& arena_;
    std::size_t block_;
    Index used_;
  };

  /// With no `block_bytes`, it is for what is allocated once, and wastes nothing.
  explicit Arena(Memory memory = host_memory, Index block_bytes = Index{16} << 20)
      : memory_(memory), block_bytes_(block_bytes) {}

  /// Uninitialised room for `count` values. Their destructors are never run.
  template <class T>
  T* allocate(Index count) {
    return static_cast<T*>(allocate_bytes(count * static_cast<Index>(sizeof(T))));
  }

  MANIERA_NOINLINE void* allocate_bytes(Index bytes) {
    // The gap gives a memory checker something to catch, and keeps equal tensors off equal cache sets.
    const Index padded = round_up(bytes, alignment) + alignment;
    for (; current_ < blocks_.size() && used_ + padded > blocks_[current_].bytes; ++current_) used_ = 0;
    // Blocks grow and have room to spare, so that passes of varying size settle into the same ones.
    if (current_ == blocks_.size())
      add_block(std::max({padded + (block_bytes_ > 0 ? std::min(padded / 2, most_spare) : 0), block_bytes_,
                          std::min(reserved_bytes() / 2, most_spare)}));
    void* start = blocks_[current_].at(used_);
    used_ += padded;
    mark_usable(start, bytes, true);
    return start;
  }

  void reset() { rewind_to(0, 0); }

  [[nodiscard]] Index reserved_bytes() const {
    Index total = 0;
    for (const Block& block : blocks_) total += block.bytes;
    return total;
  }

 private:
  static constexpr Index most_spare = Index{256} << 20;

  struct Block {
    std::unique_ptr<void, void (*)(void*)> start;
    Index bytes;
    [[nodiscard]] void* at(Index offset) const { return static_cast<std::byte*>(start.get()) + offset; }
  };

  void add_block(Index bytes) {
    blocks_.push_back({{memory_.allocate(bytes), memory_.release}, bytes});
    mark_usable(blocks_.back().at(0), bytes, false);
  }

  MANIERA_NOINLINE void rewind_to(std::size_t block, Index used) {
    for (std::size_t i = block; i <= current_ && i < blocks_.size(); ++i) {
      const Index from = i == block ? used : 0;
      const Index to = i == current_ ? used_ : blocks_[i].bytes;
      mark_usable(blocks_[i].at(from), to - from, false);
    }
    current_ = block;
    used_ = used;
  }

  void mark_usable(void* start, Index bytes, bool usable) const {
    if (memory_.mark != nullptr) memory_.mark(start, bytes, usable);
  }

  Memory memory_;
  Index block_bytes_;
  std::vector<Block> blocks_;
  std::size_t current_ = 0;
  Index used_ = 0;
};

}  // namespace maniera
