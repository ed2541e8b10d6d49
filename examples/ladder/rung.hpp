// A rung is one way to compute a convolution's forward pass. To add one, put a file in cpu/ or cuda/ that
// ends in
//
//   const Rung<Cpu> mine(35, "mine", my_function);
//
// The number is its place on the ladder. `conv_ladder` then checks and times it, and `--conv mine` trains
// with it.
#pragma once

#include <map>
#include <string_view>

#include "maniera/backend/operations.hpp"

namespace maniera::ladder {

template <class B>
struct Rung {
  /// Takes any 3x3 convolution on 8x8 boards. Null stands for the back end as it is, with its fused blocks.
  using Convolve = void (*)(B&, const op::Conv<float>&);

  Rung(int place, std::string_view rung_name, Convolve function) : name(rung_name), convolve(function) {
    all().emplace(place, this);
  }

  static std::multimap<int, const Rung*>& all() {
    static std::multimap<int, const Rung*> rungs;
    return rungs;
  }

  std::string_view name;
  Convolve convolve;
};

}  // namespace maniera::ladder
