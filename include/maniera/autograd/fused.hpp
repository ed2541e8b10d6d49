// Puts a fused block on the tape, if the back end takes it.
#pragma once

#include <cstdint>

#include "maniera/autograd/operations.hpp"
#include "maniera/backend/fused.hpp"

namespace maniera {

/// How many of a block's parameters are not frozen.
enum class Trains : std::uint8_t { none, some, all };

/// The block's result, which has the shape of x, or none if the caller has to run the unfused twin. A fused
/// backward pass does all of the block's gradients, so a block that wants only some is not fused. `others`
/// are further inputs, which `forward` has already.
template <template <class> class Backward, Backend B, class Forward, class... Others>
Var<B> try_fused([[maybe_unused]] Forward forward, [[maybe_unused]] const Var<B>& x,
                 [[maybe_unused]] Trains trains = Trains::all, [[maybe_unused]] const Others&... others) {
  if constexpr (MayFuse<B, Forward>) {
    if (trains == Trains::some ||
        (trains == Trains::none && (x.needs_gradient() || ... || others.needs_gradient())))
      return {};
    Tape<B>& tape = x.tape();
    if (const std::optional<Index> room = tape.device().room_for(forward)) {
      const Var<B> y =
          trains == Trains::all ? tape.result_of_parameters(x.shape(), x) : tape.result(x.shape());
      forward.x = x.data();
      forward.kept = tape.allocate(*room);
      forward.y = y.data();
      return detail::record<Backward>(y, forward, x, others...);
    }
  }
  return {};
}

}  // namespace maniera
