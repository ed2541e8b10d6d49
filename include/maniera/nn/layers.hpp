// The basic layers. Each is a template on the back end, declares its parameters when constructed, and is
// called like a function.
#pragma once

#include <cmath>

#include "maniera/nn/parameters.hpp"

namespace maniera {

enum class Bias : bool { no, yes };

/// A kernel with variance 1 / fan-in (LeCun), and perhaps a bias.
template <Backend B>
class Affine {
 public:
  [[nodiscard]] const Shape& shape() const { return weight_.tensor.shape; }
  [[nodiscard]] op::WeightVersion version() const { return *weight_.version; }
  [[nodiscard]] op::Affine<ScalarOf<B>> trained() const {
    return {weight_.trained(), bias_ ? bias_->trained() : op::Trained<ScalarOf<B>>{}};
  }
  /// For a fused operation whose last kernel this is.
  void announce(Tape<B>& tape) const { tape.will_write_kernels(weight_.gradient + weight_.tensor.size()); }

 protected:
  Affine(const Scope<B>& scope, const Shape& shape, Bias bias)
      : weight_(scope.declare("weight", shape, Role::kernel,
                              {.radius = std::sqrt(3.0 / static_cast<double>(shape.rows()))})),
        bias_(bias == Bias::yes ? &scope.declare("bias", {shape.channels()}, Role::offset) : nullptr) {}

  [[nodiscard]] Var<B> weight(Tape<B>& tape) const { return weight_.on(tape); }
  [[nodiscard]] Var<B> bias(Tape<B>& tape) const { return bias_ ? bias_->on(tape) : Var<B>{}; }

 private:
  const Parameter<B>& weight_;
  const Parameter<B>* bias_;
};

template <Backend B>
struct Linear : Affine<B> {
  Linear(const Scope<B>& scope, Index in, Index out, Bias bias = Bias::yes)
      : Affine<B>(scope, {in, out}, bias) {}

  Var<B> operator()(const Var<B>& x) const { return linear(x, this->weight(x.tape()), this->bias(x.tape())); }
};

struct Kernel {
  Index height = 3;
  Index width = 3;
};

template <Backend B>
struct Conv : Affine<B> {
  Conv(const Scope<B>& scope, Index in, Index out, Kernel kernel = {}, Bias bias = Bias::yes)
      : Affine<B>(scope, {kernel.height, kernel.width, in, out}, bias) {}

  Var<B> operator()(const Var<B>& x) const { return conv(x, this->weight(x.tape()), this->bias(x.tape())); }
};

/// How a pass runs its batch norms. The default is frozen: it uses the running statistics.
struct NormMode {
  /// The boards that share statistics.
  Segments groups{};
  /// Each group's weight in the step's statistics: 1 / the step's groups, or 0 when recomputing.
  double group_weight = 0;

  /// Training on a whole batch in groups of `group_size` boards.
  static NormMode training(Index boards, Index group_size) {
    const Segments groups = Segments::uniform(boards, group_size);
    return {groups, 1 / static_cast<double>(groups.count)};
  }
};

enum class Then : bool { nothing, relu };

template <Backend B>
class BatchNorm {
 public:
  BatchNorm(const Scope<B>& scope, Index channels)
      : gamma_(scope.declare("gamma", {channels}, Role::offset, {.centre = 1})),
        beta_(scope.declare("beta", {channels}, Role::offset)),
        mean_(scope.declare("mean", {channels}, Role::statistic)),
        variance_(scope.declare("variance", {channels}, Role::statistic, {.centre = 1})) {}

  Var<B> operator()(const Var<B>& x, const NormMode& mode, Then then = Then::nothing) const {
    using T = ScalarOf<B>;
    Tape<B>& tape = x.tape();
    const Index groups = mode.groups.count;
    const Index channels = gamma_.tensor.size();
    Statistics<T> statistics{mean_.tensor.data, variance_.tensor.data};
    if (groups > 0) statistics = {tape.allocate(groups * channels), tape.allocate(groups * channels)};
    Var<B> y = batch_norm(x, gamma_.on(tape), beta_.on(tape), statistics, mode.groups, then == Then::relu);
    if (const auto weight = static_cast<T>(mode.group_weight); groups > 0 && weight > 0) {
      tape.device().run(op::SumRows<T>{groups, channels, statistics.mean, weight, {mean_.gradient, true}});
      tape.device().run(
          op::SumRows<T>{groups, channels, statistics.variance, weight, {variance_.gradient, true}});
    }
    return y;
  }

  [[nodiscard]] op::NormedConv<ScalarOf<B>> after(const Conv<B>& conv) const {
    return {conv.shape()[2], conv.shape()[3], conv.trained().weight, gamma_.trained(),
            beta_.trained(), mean_.trained(), variance_.trained()};
  }

 private:
  const Parameter<B>&gamma_, &beta_, &mean_, &variance_;
};

}  // namespace maniera
