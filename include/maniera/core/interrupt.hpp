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
    std::signal(SIGINT, note);
    std::signal(SIGTERM, note);
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts() = default;

  static bool requested() { return flag != 0; }
  /// The signal that came, or 0.
  static int signal() { return flag; }

 private:
  /// Puts back the handler that it found.
  class Saved {
   public:
    Saved(const Saved&) = delete;
    Saved& operator=(const Saved&) = delete;
#if defined(_WIN32)
    explicit Saved(int number) : number_(number), handler_(std::signal(number, SIG_IGN)) {}
    ~Saved() { std::signal(number_, handler_); }

   private:
    int number_;
    void (*handler_)(int);
#else
    // std::signal would lose its flags and its mask.
    explicit Saved(int number) : number_(number) { sigaction(number, nullptr, &handler_); }
    ~Saved() { sigaction(number_, &handler_, nullptr); }

   private:
    int number_;
    struct sigaction handler_ {};
#endif
  };

  static void note(int number) {
    flag = number;
    std::signal(number, SIG_DFL);
  }

  static inline volatile std::sig_atomic_t flag = 0;
  Saved interrupt_{SIGINT}, terminate_{SIGTERM};
};

}  // namespace maniera
