// Under MANIERA_EXTERN_KERNELS, the one file that includes this holds the program's CPU kernels.
#pragma once

#include "maniera/backend/cpu/dispatch.hpp"

namespace maniera {

template void Cpu::run(const op::Fill<float>&);
template void Cpu::run(const op::Combine<float>&);
template void Cpu::run(const op::SumRows<float>&);
template void Cpu::run(const op::Activation<float>&);
template void Cpu::run(const op::ActivationBackward<float>&);
template void Cpu::run(const op::Linear<float>&);
template void Cpu::run(const op::LinearBackward<float>&);
template void Cpu::run(const op::Conv<float>&);
template void Cpu::run(const op::ConvBackward<float>&);
template void Cpu::run(const op::BatchNorm<float>&);
template void Cpu::run(const op::BatchNormBackward<float>&);
template void Cpu::run(const op::GatedSkip<float>&);
template void Cpu::run(const op::GatedSkipBackward<float>&);
template void Cpu::run(const op::SegmentMean<float>&);
template void Cpu::run(const op::SegmentMeanBackward<float>&);
template void Cpu::run(const op::Gather<float>&);
template void Cpu::run(const op::GatherBackward<float>&);
template void Cpu::run(const op::CrossEntropy<float>&);
template void Cpu::run(const op::CrossEntropyBackward<float>&);
template void Cpu::run(const op::ExpandPlanes<float>&);
template void Cpu::run(const op::SquaredNorm<float>&);
template void Cpu::run(const op::SgdUpdate<float>&);
template void Cpu::run(const op::AdamWUpdate<float>&);
template void Cpu::run(const op::LayerNorm<float>&);
template void Cpu::run(const op::LayerNormBackward<float>&);
template void Cpu::run(const op::Attention<float>&);
template void Cpu::run(const op::AttentionBackward<float>&);
template void Cpu::run(const op::AddPositions<float>&);
template void Cpu::run(const op::AddPositionsBackward<float>&);
template void Cpu::run(const op::UnitRows<float>&);
template void Cpu::run(const op::UnitRowsBackward<float>&);
template void Cpu::run(const op::CentroidLogits<float>&);
template void Cpu::run(const op::CentroidLogitsBackward<float>&);

}  // namespace maniera
