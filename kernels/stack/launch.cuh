// A whole stack of convolutions in bf16. With frozen norms, each pass is one launch.
#pragma once

#include "backward.cuh"
#include "pack.cuh"
#include "parameter_sums.cuh"

namespace maniera::cuda {

inline std::optional<Index> room_for(const Context& context, const op::ConvStack<float>& f) {
  if (!suits_stack(context, f) || !is_wide_aligned(f.x)) return std::nullopt;
  Room room(nullptr, true);
  plan_stack(context, f, room);
  return room.used();
}

inline Stack ready_stack(Context& context, const op::ConvStack<float>& f) {
  Room room(f.kept, true);
  Stack s = plan_stack(context, f, room);
  s.carry = context.scratch.allocate<Wide>(s.trains_norms() ? f.boards * PackedPatch::wides : 0);
  return s;
}

inline Grid patch_grid(const Stack& s) { return {s.boards, 1, sizeof(PatchShared), patch_threads}; }

inline void run(Context& context, const op::ConvStack<float>& f) {
  Stack s = ready_stack(context, f);
  pack_stack(context, s);
  if (!s.trains_norms()) return context.launch(stack_forward_kernel, patch_grid(s), s, {0, 0, s.count});
  s.moments = context.scratch.allocate<Floats<4>>(s.count * f.boards * duos);
  const std::vector<int> bounds = stage_bounds(s);
  for (std::size_t i = 2; i < bounds.size(); ++i) {
    const Pass pass{bounds[i - 2], bounds[i - 1], bounds[i]};
    const bool is_needed =
        pass.middle < pass.end || s.units[pass.first].is_normed || s.units[s.count - 1].is_normed;
    if (is_needed) context.launch(stack_forward_kernel, patch_grid(s), s, pass);
    if (s.is_large) merge_groups(context, s, {}, pass.middle, pass.end);
  }
  gather_statistics(context, s, f.group_weight);
}

inline void run(Context& context, const op::ConvStackBackward<float>& b) {
  Stack s = ready_stack(context, b.forward);
  for (int i = 0; i < 2; ++i) s.results[i].data = const_cast<float*>(b.dy[i]);
  std::vector<int> bounds = stage_bounds(s);
  int ring = s.is_large ? 0 : s.count;
  for (std::size_t i = 2; i < bounds.size(); ++i) ring = std::max(ring, bounds[i] - bounds[i - 2]);
  const Index boards = s.boards;
  const StackGradients g{context.scratch.allocate<Wide>(ring * boards * PackedPatch::wides), ring,
                         context.scratch.allocate<Floats<4>>(s.count * boards * duos),
                         context.scratch.allocate<Floats<4>>(s.count * s.groups.count * duos),
                         context.scratch.allocate<ExciteNotes>((s.units[s.count - 1].block + 1) * boards)};
  if (!s.trains_norms()) bounds = {0, s.count, s.count};
  for (std::size_t i = bounds.size() - 1; i >= 2; --i) {
    const Pass pass{bounds[i - 2], bounds[i - 1], bounds[i]};
    context.launch(stack_backward_kernel, patch_grid(s), s, g, pass);
    if (!s.is_large) continue;
    merge_groups(context, s, g, pass.first, pass.middle);
    if (pass.middle < pass.end) add_weight_gradients(context, s, g, pass.middle, pass.end);
  }
  if (!s.is_large) add_weight_gradients(context, s, g, 0, s.count);
  add_small_gradients(context, s, g);
}

}  // namespace maniera::cuda
