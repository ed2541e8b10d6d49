// Under MANIERA_EXTERN_KERNELS, the one file that includes this holds the program's CPU kernels.
#pragma once

#include "maniera/backend/cpu/dispatch.hpp"
#include "maniera/backend/operation_list.hpp"

namespace maniera {

#define MANIERA_INSTANTIATE(Operation) template void Cpu::run(const op::Operation<float>&);
MANIERA_PLAIN_OPERATIONS(MANIERA_INSTANTIATE)
MANIERA_INSTANTIATE(Tower)
MANIERA_INSTANTIATE(ResidualBlock)
MANIERA_INSTANTIATE(ResidualBlockBackward)
MANIERA_INSTANTIATE(TransformerBlock)
MANIERA_INSTANTIATE(TransformerBlockBackward)
MANIERA_INSTANTIATE(PostNormBlock)
MANIERA_INSTANTIATE(PostNormBlockBackward)
MANIERA_INSTANTIATE(MultiplyAdds)
#undef MANIERA_INSTANTIATE
template void Cpu::run(const cpu::LeanConv&);

#define MANIERA_INSTANTIATE(Operation) template void Cpu::run_portable(const op::Operation<float>&);
MANIERA_PLAIN_OPERATIONS(MANIERA_INSTANTIATE)
#undef MANIERA_INSTANTIATE

}  // namespace maniera
