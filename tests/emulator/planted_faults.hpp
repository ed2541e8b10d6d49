#pragma once

#include <cstdint>
#include <vector>

namespace maniera::cuda {

enum class Fault : std::uint8_t {
  none,
  shared_race,
  global_race,
  global_overrun,
  shared_overrun,
  read_before_write,
  host_pointer,
  misaligned,
  misaligned_matrix,
  divergent_barrier,
  divergent_warp,
  copy_not_awaited,
  too_much_shared,
};

/// Reverses 0 to 255 through shared memory, with that fault.
std::vector<float> run_with(Fault fault);

}  // namespace maniera::cuda
