// Puts a fused block on the tape, if the back end takes it.
#pragma once

#include "maniera/autograd/operations.hpp"
#include "maniera/backend/fused.hpp"

namespace maniera {

/// The block's result, which has the shape of x, or none if the caller has to run the unfused twin.
template <template <class> class Backward, Backend B, class Forward>
Var<B> try_fused([[maybe_unused]] Forward forward, [[maybe_unused]] const Var<B>& x) {
  if constexpr (MayFuse<B, Forward>) {
    Tape<B>& tape = x.tape();
    if (const std::optional<Index> room = tape.device().room_for(forward)) {
      const Var<B> y = tape.result_of_parameters(x.shape(), x);
      forward.x = x.data();
      forward.kept = tape.allocate(*room);
      forward.y = y.data();
      return detail::record<Backward>(y, forward, x);
    }
  }
  return {};
}

}  // namespace maniera
