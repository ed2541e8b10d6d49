// Its path in release 0.1.
#pragma once

#include "maniera/style/similarity.hpp"
