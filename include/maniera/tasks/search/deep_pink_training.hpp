// Its path in release 0.1.
#pragma once

#include "maniera/deep_pink/training.hpp"
