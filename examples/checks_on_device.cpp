// The side of the checks that runs on the chosen device, compiled once for the program and gpu_check.
#include "maniera/check/open_gpu.hpp"

namespace maniera::check {
template std::vector<Check<Device>> all_checks<Device>();
}
