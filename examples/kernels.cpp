// The CPU kernels, compiled once for all the programs of this repository.
#include "maniera/backend/cpu/instantiate.hpp"
