#pragma once

#include <cstddef>

/// How often this program has called operator new, arenas' blocks included.
std::ptrdiff_t allocation_count();
