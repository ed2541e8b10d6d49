// Runs a grid: one block at a time, and in it one fibre for each thread.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "internal.hpp"
#include "maniera/core/random.hpp"

/// Saves the callee-saved registers and the stack pointer, and resumes another stack. swapcontext would also
/// make a system call for the signal mask, at a hundred times the cost.
extern "C" void emulator_switch(void** save, void* resume);
asm(R"(
  .pushsection .text
  .globl emulator_switch
  .type emulator_switch, @function
emulator_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rcx
  jmp *%rcx
  .popsection
)");

namespace emulator {
namespace {

constexpr int most_threads = 1024;
/// Not a multiple of the page, which would put all the stacks' tops in one cache set.
constexpr std::size_t stack_bytes = (32 << 10) + 320;

enum class State : std::uint8_t { ready, at_barrier, in_warp_instruction, done };

struct Copy {
  void* to;
  const void* from;
  int group;
};

struct Fibre {
  void* stack_pointer;
  State state;
  Site site;
  std::vector<Copy> copies;
  int groups;
};

struct Machine {
  std::array<Fibre, most_threads> fibres;
  std::array<Request, most_threads> requests;
  alignas(64) std::byte stacks[most_threads][stack_bytes];
  void* scheduler;
  Launch launch;
  const void* arguments;
  std::size_t argument_bytes;
  int block_x, block_y;
  std::uint64_t draws;
} machine;

/// The running fibre, or -1. Other threads of the host never have one.
thread_local int current = -1;

void suspend(State state, Site site = {}) {
  Fibre& fibre = machine.fibres[current];
  fibre.state = state;
  fibre.site = site;
  emulator_switch(&fibre.stack_pointer, machine.scheduler);
}

void fibre_main() {
  machine.launch.entry(machine.arguments);
  if (!machine.fibres[current].copies.empty()) fault("a thread ended with asynchronous copies in flight");
  suspend(State::done);
}

/// Calls visit(i) for each i below `count`, in an order that follows from the seed: from a random start, in
/// steps of a prime, forward or backward.
template <class Visit>
void shuffled(std::int64_t count, Visit visit) {
  constexpr std::array<std::int64_t, 4> primes{2'147'483'647, 1'000'000'007, 998'244'353, 1'234'567'891};
  const std::uint64_t bits = maniera::hash(settings.seed, machine.draws++);
  const std::int64_t forward = primes[bits % 4] % count;
  const std::int64_t step = (bits & 4) != 0 ? forward : count - forward;
  auto at = static_cast<std::int64_t>((bits >> 8) % count);
  for (std::int64_t i = 0; i < count && !has_faulted(); ++i, at += step, at -= at >= count ? count : 0)
    visit(static_cast<int>(at));
}

/// Whether the threads [first, end) all wait in `state` at one place. Only some of them is a fault.
bool all_wait(int first, int end, State state, const char* what) {
  const Fibre* begin = &machine.fibres[first];
  const Fibre* waiter =
      std::find_if(begin, begin + (end - first), [=](const Fibre& fibre) { return fibre.state == state; });
  if (waiter == begin + (end - first)) return false;
  for (int thread = first; thread < end && !has_faulted(); ++thread) {
    const Fibre& fibre = machine.fibres[thread];
    if (fibre.state != state || fibre.site.line() != waiter->site.line() ||
        fibre.site.file_name() != waiter->site.file_name())
      fault(concat("divergent ", what, " at ", waiter->site.file_name(), ':', waiter->site.line(),
                   ": thread ", thread, " is elsewhere"));
  }
  return !has_faulted();
}

/// Until all its lanes are at a barrier or done.
void run_warp(int first) {
  while (true) {
    shuffled(32, [&](int lane) {
      current = first + lane;
      emulator_switch(&machine.scheduler, machine.fibres[current].stack_pointer);
      current = -1;
    });
    if (!all_wait(first, first + 32, State::in_warp_instruction, "warp instruction")) return;
    execute_for_warp(&machine.requests[first], first);
  }
}

void run_block() {
  const int threads = machine.launch.threads;
  shared::begin_block(machine.launch.shared_bytes);
  for (int thread = 0; thread < threads; ++thread) {
    // Six registers to pop, where to go on, and a return address that keeps the stack aligned as after a
    // call.
    void** top = reinterpret_cast<void**>(machine.stacks[thread] + stack_bytes);
    top[-1] = nullptr;
    top[-2] = reinterpret_cast<void*>(fibre_main);
    Fibre& fibre = machine.fibres[thread];
    fibre.stack_pointer = machine.stacks[thread] + stack_bytes - 8 * sizeof(void*);
    fibre.state = State::ready;
    fibre.copies.clear();
    fibre.groups = 0;
  }
  do {
    shared::pass_barrier();
    shuffled(threads / 32, [](int warp) { run_warp(32 * warp); });
  } while (all_wait(0, threads, State::at_barrier, "barrier"));
}

void in_warp(const Request& request, Site site) {
  machine.requests[current] = request;
  suspend(State::in_warp_instruction, site);
}

bool lies_in(const void* address, const void* start, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start) < bytes;
}

void on_access(const void* address, std::size_t bytes, std::size_t alignment, bool write) {
  const int thread = current;
  if (thread < 0 || lies_in(address, machine.stacks[thread], stack_bytes)) return;
  if (write || !lies_in(address, machine.arguments, machine.argument_bytes))
    check_access(address, bytes, alignment, write, thread);
}

}  // namespace

void run_grid(const Launch& launch, const void* arguments, std::size_t bytes) {
  machine.launch = launch;
  machine.arguments = arguments;
  machine.argument_bytes = bytes;
  heap::begin_launch();
  shuffled(std::int64_t{launch.grid.x} * launch.grid.y, [&](int block) {
    machine.block_x = block % static_cast<int>(launch.grid.x);
    machine.block_y = block / static_cast<int>(launch.grid.x);
    run_block();
  });
}

void abandon_kernel() {
  if (current >= 0) suspend(State::done);
}

int thread() { return current; }
int block_x() { return machine.block_x; }
int block_y() { return machine.block_y; }
int blocks_x() { return static_cast<int>(machine.launch.grid.x); }
int blocks_y() { return static_cast<int>(machine.launch.grid.y); }
void* shared_memory() { return shared::start(); }

void barrier(Site site) { suspend(State::at_barrier, site); }

float shuffle_xor(float value, int mask, Site site) {
  in_warp({Request::shuffle, {std::bit_cast<Word>(value), static_cast<Word>(mask)}, nullptr, &value}, site);
  return value;
}

void load_matrices(Word (&words)[4], const void* row, Site site) {
  in_warp({Request::load, {}, row, words}, site);
}
void load_matrices_transposed(Word (&words)[4], const void* row, Site site) {
  in_warp({Request::load_transposed, {}, row, words}, site);
}

void mma_bf16(float (&c)[4], const Word (&a)[4], Word b0, Word b1, Site site) {
  in_warp({Request::bf16_product, {a[0], a[1], a[2], a[3], b0, b1}, nullptr, c}, site);
}
void mma_tf32(float (&c)[4], const Word (&a)[4], Word b0, Word b1, Site site) {
  in_warp({Request::tf32_product, {a[0], a[1], a[2], a[3], b0, b1}, nullptr, c}, site);
}

void copy_wide(void* to, const void* from, bool stores) {
  on_access(stores ? to : from, 16, 16, stores);
  std::memcpy(to, from, 16);
}

/// The destination is NaN at once, and gets its bytes as late as it may.
void copy_async(void* to, const void* from) {
  if (!heap::contains(from)) fault("cp.async reads something other than global memory");
  check_access(from, 16, 16, false, current);
  shared::access(to, 16, 16, true, current);
  std::memset(to, 0xff, 16);
  Fibre& fibre = machine.fibres[current];
  fibre.copies.push_back({to, from, fibre.groups});
}

void commit_copies() { ++machine.fibres[current].groups; }

void finish_copies(int pending) {
  Fibre& fibre = machine.fibres[current];
  std::erase_if(fibre.copies, [&](const Copy& copy) {
    if (copy.group >= fibre.groups - pending) return false;
    shared::access(copy.to, 16, 16, true, current);
    std::memcpy(copy.to, copy.from, 16);
    return true;
  });
}

}  // namespace emulator

// The kernels are compiled with -fsanitize=thread but not linked with its runtime: the calls that it puts
// before every load and store come here. NOLINTBEGIN(bugprone-reserved-identifier)
#define EMULATOR_HOOKS(bytes)                                \
  extern "C" void __tsan_read##bytes(const void* address) {  \
    emulator::on_access(address, bytes, bytes, false);       \
  }                                                          \
  extern "C" void __tsan_write##bytes(const void* address) { \
    emulator::on_access(address, bytes, bytes, true);        \
  }
EMULATOR_HOOKS(1)
EMULATOR_HOOKS(2)
EMULATOR_HOOKS(4)
EMULATOR_HOOKS(8)
extern "C" {
// g++ also uses these two for values of 16 bytes that are aligned to 8.
void __tsan_read16(const void* address) { emulator::on_access(address, 16, 8, false); }
void __tsan_write16(const void* address) { emulator::on_access(address, 16, 8, true); }
void __tsan_read_range(const void* address, std::size_t bytes) {
  emulator::on_access(address, bytes, 1, false);
}
void __tsan_write_range(const void* address, std::size_t bytes) {
  emulator::on_access(address, bytes, 1, true);
}
// The rest serve the launchers, which are in the same file.
void __tsan_init() {}
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
bool __tsan_atomic32_compare_exchange_strong(int* at, int* expected, int value, int, int) {
  return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}
void __tsan_vptr_update(void*, void*) {}
char __tsan_atomic8_load(const char* at, int) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }
int __tsan_atomic32_load(const int* at, int) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }
void __tsan_atomic32_store(int* at, int value, int) { __atomic_store_n(at, value, __ATOMIC_SEQ_CST); }
long __tsan_atomic64_load(const long* at, int) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }
int __tsan_atomic32_fetch_add(int* at, int value, int) {
  return __atomic_fetch_add(at, value, __ATOMIC_SEQ_CST);
}
}
// NOLINTEND(bugprone-reserved-identifier)
