// Its path in release 0.1.
#pragma once

#include "maniera/style/embedding_cache.hpp"
