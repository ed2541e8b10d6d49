// Turns Ctrl-C and SIGTERM into a request, so that a run can save itself before it stops. The library
// does so only where Supervision::handles_signals asks.
#pragma once

#include <csignal>

namespace maniera {

/// While it lives, the first such signal only sets requested(). A second ends the process as usual.
class Interrupts {
 public:
  Interrupts() {
    flag = 0;
    previous_interrupt_ = std::signal(SIGINT, note);
    previous_terminate_ = std::signal(SIGTERM, note);
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts() {
    std::signal(SIGINT, previous_interrupt_);
    std::signal(SIGTERM, previous_terminate_);
  }

  static bool requested() { return flag != 0; }
  /// The signal that came, or 0.
  static int signal() { return flag; }

 private:
  static void note(int number) {
    flag = number;
    std::signal(number, SIG_DFL);
  }

  static inline volatile std::sig_atomic_t flag = 0;
  void (*previous_interrupt_)(int);
  void (*previous_terminate_)(int);
};

}  // namespace maniera
