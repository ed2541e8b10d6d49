// For results that must not depend on the precision of the work around them.
#pragma once

#include "maniera/backend/cpu.hpp"

namespace maniera {

/// While it lives, a back end that computes on the CPU does so in fp32.
class InFp32 {
 public:
  template <Backend B>
  explicit InFp32([[maybe_unused]] B& device) {
    if constexpr (std::is_base_of_v<Cpu, B>) {
      cpu_ = &device;
    } else if constexpr (requires {
                           { device.host() } -> std::convertible_to<Cpu&>;
                         }) {
      cpu_ = &device.host();
    }
    if (cpu_ != nullptr) before_ = cpu_->precision();
    if (before_ != cpu::Precision::fp32) cpu_->set_precision(cpu::Precision::fp32);
  }
  InFp32(const InFp32&) = delete;
  InFp32& operator=(const InFp32&) = delete;
  ~InFp32() {
    if (before_ != cpu::Precision::fp32) cpu_->set_precision(before_);
  }

 private:
  Cpu* cpu_ = nullptr;
  cpu::Precision before_ = cpu::Precision::fp32;
};

}  // namespace maniera
