#include <algorithm>
#include <vector>

#include "maniera/check/open_gpu.hpp"
#include "support/catch.hpp"

namespace {

/// The backward pass after a residual block's last ReLU is scaled, the first `faults` times.
struct ScaledBackward : maniera::Ref<double> {
  using Ref::run;

  void run(maniera::op::GatedSkipBackward<double> backward) {
    const auto& f = backward.forward;
    std::vector<double> dy(backward.dy, backward.dy + f.boards * f.squares * f.channels);
    const double scale = f.channels == 24 && faults-- > 0 ? 1.02 : 1;
    for (double& value : dy) value *= scale;
    backward.dy = dy.data();
    Ref::run(backward);
  }

  int faults = 0;
};

}  // namespace

TEST_CASE("a backward pass that is 2% off fails its check, unless other weights clear it") {
  using maniera::check::Finding;
  const maniera::check::Comparison compare(maniera::check::Depth::quick);
  for (const int faults : {1000, 1}) {
    ScaledBackward device;
    device.faults = faults;
    const std::vector<Finding> findings = compare(device);
    const Finding& block =
        *std::ranges::find_if(findings, [](const Finding& f) { return f.name.starts_with("residual"); });
    CHECK((block.error > block.tolerance && block.error < 0.03));
    CHECK(block.passed() == (faults == 1));
  }
}
