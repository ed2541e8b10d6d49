// The reference's side of the checks, compiled once for all the programs of this repository.
#include "maniera/check/compare.hpp"

namespace maniera::check {
template std::vector<Check<Ref<double>>> all_checks<Ref<double>>();
}
