// Its path in release 0.1.
#pragma once

#include "maniera/core/progress.hpp"
