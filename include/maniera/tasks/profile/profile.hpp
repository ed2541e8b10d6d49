// Its path in release 0.1.
#pragma once

#include "maniera/profile/profile.hpp"
#include "maniera/report/workloads.hpp"
