// Its path in release 0.1.
#pragma once

#include "maniera/profile/pictures.hpp"
#include "maniera/report/workloads.hpp"
