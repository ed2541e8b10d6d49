// A kernel with a choice of faults, which the emulator has to catch.

#include <vector>

#include "maniera/backend/cuda.hpp"
#include "planted_faults.hpp"
#include "simt.cuh"

namespace maniera::cuda {
namespace {

MANIERA_KERNEL faulty_kernel(Fault fault, float* values, const float* host) {
  auto* cells = static_cast<float*>(shared_memory());
  const int own = thread();
  if (fault == Fault::read_before_write) values[own] = cells[own];
  if (fault == Fault::read_before_write) return;
  cells[own] = static_cast<float>(own);
  if (fault != Fault::shared_race) barrier();
  if (fault == Fault::divergent_barrier && own > 0) barrier();
  values[own + (fault == Fault::global_overrun)] =
      cells[fault == Fault::shared_overrun ? own + 1 : block_threads - 1 - own];
  if (fault == Fault::global_race) values[0] = static_cast<float>(own);
  if (fault == Fault::host_pointer) values[own] = *host;
  if (fault == Fault::misaligned) *reinterpret_cast<double*>(values + 1) = 0;
  if (fault == Fault::divergent_warp && lane() < 16) shuffle_xor(0, 1);
  if (fault == Fault::misaligned_matrix) {
    Word words[4];
    load_matrices(words, cells + 1);
  }
  if (fault == Fault::copy_not_awaited) {
    barrier();
    if (own > 0) return;
    copy_async(cells, values + 4);
    commit_copies();
    values[0] = cells[0];
    wait_copies<0>();
  }
}

}  // namespace

std::vector<float> run_with(Fault fault) {
  emulator::clear_fault();
  const Stream stream = make_stream();
  Arena arena(Cuda::memory());
  auto* values = arena.allocate<float>(block_threads);
  arena.allocate<float>(block_threads);
  std::vector<float> host(block_threads);
  const std::size_t shared_bytes =
      fault == Fault::too_much_shared ? most_shared_bytes + 1 : block_threads * sizeof(float);
  launch(stream.get(), faulty_kernel, {1, 1, shared_bytes}, fault, values, host.data());
  MANIERA_CUDA_CALL(cudaMemcpyAsync, host.data(), values, host.size() * sizeof(float), cudaMemcpyDeviceToHost,
                    stream.get());
  return host;
}

}  // namespace maniera::cuda
