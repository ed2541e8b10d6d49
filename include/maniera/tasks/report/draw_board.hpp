// Its path in release 0.1.
#pragma once

#include "maniera/report/draw_board.hpp"
