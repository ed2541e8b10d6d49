// A model's numbers, in one flat buffer with one flat gradient. Layers declare slices of it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/autograd/fused.hpp"
#include "maniera/backend/ranks.hpp"
#include "maniera/core/random.hpp"
#include "maniera/core/weights.hpp"
#include "maniera/nn/running_statistics.hpp"

namespace maniera {

/// The buffer holds the roles in this order.
enum class Role : std::uint8_t {
  /// Trained with weight decay.
  weight,
  /// Trained without.
  bias,
  /// Batch norm's running statistics. In place of a gradient, each gathers the current step's statistics.
  statistic,
  kernel = weight,
  offset = bias,
};

/// Value i starts at centre + i slope, plus noise that is uniform within the radius; or as it is listed.
struct Init {
  double centre = 0;
  double slope = 0;
  double radius = 0;
  std::vector<double> listed{};

  static Init values(std::vector<double> values) { return {.listed = std::move(values)}; }
};

template <Backend B>
struct Parameter {
  using T = ScalarOf<B>;

  std::string name;
  Role role;
  Init init;
  Tensor<T> tensor;
  const op::WeightVersion* version;
  T* gradient = nullptr;
  bool frozen = false;
  /// Of a statistic whose layer keeps count: the total weight of what it has gathered.
  mutable std::optional<double> gathered{};
  /// Whether that layer has had a pass with gradients, frozen or not, since the last step.
  mutable bool in_step = false;

  /// Each use adds to the one gradient, so tying weights is using a parameter twice.
  [[nodiscard]] Var<B> on(Tape<B>& tape) const {
    check_allocated();
    if (role == Role::weight && !frozen) tape.will_write_kernels(gradient + tensor.size());
    const Var<B> var = frozen ? tape.constant(tensor) : tape.parameter(tensor, gradient);
    var.hints().is_data = false;
    var.hints().version = *version;
    return var;
  }

  [[nodiscard]] op::Trained<T> trained() const {
    check_allocated();
    return {tensor.data, gradient};
  }

 private:
  void check_allocated() const {
    precondition(tensor.data != nullptr, "'", name, "' has no values yet; call initialise() or load() first");
  }
};

namespace detail {

inline std::atomic<op::WeightVersion> last_weight_version = 0;

template <Backend B>
HostTensor to_host(B& device, const Tensor<ScalarOf<B>>& tensor) {
  std::vector<ScalarOf<B>> host(tensor.size());
  device.download(host.data(), tensor.data, tensor.size());
  return {tensor.shape, {host.begin(), host.end()}};
}

template <Backend B>
void from_host(B& device, const Tensor<ScalarOf<B>>& tensor, const HostTensor& stored) {
  if constexpr (std::is_same_v<ScalarOf<B>, float>) {
    device.upload(tensor.data, stored.values.data(), tensor.size());
  } else {
    device.upload(tensor.data, std::vector<ScalarOf<B>>(stored.values.begin(), stored.values.end()).data(),
                  tensor.size());
  }
}

}  // namespace detail

template <Backend B>
class Parameters {
 public:
  using T = ScalarOf<B>;

  struct Slice {
    T* values = nullptr;
    T* gradients = nullptr;
    Index size = 0;
  };

  explicit Parameters(B& device) : device_(device), memory_(device.memory(), 0) {}
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  /// The reference stays valid. It has no memory until initialise() or load().
  const Parameter<B>& declare(std::string name, const Shape& shape, Role role, Init init) {
    precondition(!allocated_, "cannot declare '", name, "' after the parameters have been allocated");
    precondition(init.listed.empty() || std::ssize(init.listed) == shape.size(), "'", name, "' is ", shape,
                 " and cannot start from ", init.listed.size(), " values");
    precondition(names_.insert(name).second, "two parameters are named '", name,
                 "'; give each layer a scope of its own, or to tie weights use one layer twice");
    return entries_.emplace_back(
        Parameter<B>{std::move(name), role, std::move(init), {nullptr, shape}, &version_});
  }

  void initialise(std::uint64_t seed) {
    allocate();
    for (const Parameter<B>& entry : entries_) {
      Random random(seed, hash_text(entry.name));
      std::vector<T> host(entry.tensor.size());
      const auto& [centre, slope, radius, listed] = entry.init;
      for (Index i = 0; i < entry.tensor.size(); ++i) {
        const double start = listed.empty() ? centre + static_cast<double>(i) * slope : listed[i];
        host[i] = static_cast<T>(start + radius * (2 * random.uniform() - 1));
      }
      device_.upload(entry.tensor.data, host.data(), entry.tensor.size());
    }
  }

  /// Shapes are checked first, so a file cannot ask for more memory than it fills.
  void load(const Weights& weights) {
    for (const Parameter<B>& entry : entries_) std::ignore = weights.tensor(entry.name, entry.tensor.shape);
    allocate();
    for (const Parameter<B>& entry : entries_) {
      const HostTensor& stored = weights.tensors.at(entry.name);
      require(entry.role != Role::statistic || !entry.name.ends_with("variance") ||
                  std::ranges::min(stored.values) >= 0,
              weights.source, ": '", entry.name, "' is negative");
      detail::from_host(device_, entry.tensor, stored);
    }
  }

  [[nodiscard]] Weights to_weights() const {
    check_allocated();
    Weights weights;
    for (const Parameter<B>& entry : entries_)
      weights.tensors[entry.name] = detail::to_host(device_, entry.tensor);
    return weights;
  }

  /// Call it after writing to the values yourself, since back ends keep weights rearranged until they change.
  void changed() { version_ = ++detail::last_weight_version; }

  /// Parameters whose names start so stay as they are, and neither their gradients nor any that only they
  /// need are computed. A frozen batch norm keeps its running statistics.
  void freeze(std::string_view prefix = "") { set_frozen(prefix, true); }
  void unfreeze(std::string_view prefix = "") { set_frozen(prefix, false); }

  /// Calls visit(Slice) for each longest run of a role's parameters that are not frozen.
  template <class Visit>
  void for_each_trained_run(Role role, Visit visit) const {
    Slice run;
    for (const Parameter<B>& entry : entries_) {
      if (entry.role != role) continue;
      if (entry.frozen && run.size > 0) visit(std::exchange(run, {}));
      if (entry.frozen) continue;
      if (run.size == 0) run = {entry.tensor.data, entry.gradient};
      run.size += aligned_size(entry);
    }
    if (run.size > 0) visit(run);
  }

  /// The optimiser calls it. A pass that began before freeze() may have added gradients since.
  void begin_step() {
    if (!std::exchange(froze_in_step_, false)) return;
    for (const Parameter<B>& entry : entries_) {
      if (entry.frozen) drop_gradient(entry);
    }
  }

  /// The optimiser calls it. Each batch norm that was trained in the step, in however many passes, moves a
  /// tenth of the way to their mean statistics.
  void end_step() {
    const bool moves = take_gathered();
    if (moves) statistics_.move_provisionally(0.9);
    for (Parameter<B>& entry : entries_) entry.in_step = false;
    changed();
    if (moves) provisional_ = version_;
  }

  /// For another momentum than 0.9, call this just before or just after the optimiser's step.
  void update_statistics(double momentum) {
    if (take_gathered()) {
      statistics_.move(momentum);
    } else if (provisional_ == version_ && std::ranges::none_of(entries_, &Parameter<B>::in_step)) {
      statistics_.move_instead(momentum);
    }
    for (const Parameter<B>& entry : entries_) {
      // A layer that keeps no count gathers with a total weight of 1.
      if (entry.role != Role::statistic || entry.gathered || entry.frozen) continue;
      device_.run(op::Combine<T>{entry.tensor.size(), entry.tensor.data, static_cast<T>(momentum),
                                 entry.gradient, static_cast<T>(1 - momentum), entry.tensor.data});
      device_.run(op::Fill<T>{entry.tensor.size(), 0, entry.gradient});
    }
    changed();
  }

  /// Goes with a sum of the statistics' gradients over the ranks.
  void sum_gathered_weights(Ranks& ranks) {
    std::vector<double> weights;
    for (const Parameter<B>& entry : entries_) {
      if (entry.gathered) weights.push_back(*entry.gathered);
    }
    ranks.sum(weights);
    for (std::size_t i = 0; const Parameter<B>& entry : entries_) {
      if (entry.gathered) entry.gathered = weights[i++];
    }
  }

  [[nodiscard]] B& device() const { return device_; }
  [[nodiscard]] const std::deque<Parameter<B>>& entries() const { return entries_; }
  [[nodiscard]] const Slice& slice(Role role) const {
    check_allocated();
    return slices_[static_cast<std::size_t>(role)];
  }
  /// Weights and biases together, with the zeros that align them.
  [[nodiscard]] Slice trainable() const {
    return {slices_[0].values, slices_[0].gradients, slice(Role::weight).size + slice(Role::bias).size};
  }
  [[nodiscard]] Index trainable_count() const {
    Index count = 0;
    for (const Parameter<B>& entry : entries_)
      count += entry.role == Role::statistic ? 0 : entry.tensor.size();
    return count;
  }

 private:
  void check_allocated() const {
    precondition(allocated_, "the parameters have no values yet; call initialise() or load() before ",
                 "making an Optimizer, saving them or reading them");
  }

  void set_frozen(std::string_view prefix, bool frozen) {
    bool found = false;
    for (Parameter<B>& entry : entries_) {
      if (!entry.name.starts_with(prefix)) continue;
      found = true;
      if (std::exchange(entry.frozen, frozen) || !frozen || !allocated_) continue;
      // What it has gathered so far must not count in the gradient's norm, or wait for it to thaw.
      drop_gradient(entry);
      froze_in_step_ = true;
    }
    precondition(found, "no parameter's name starts with ", in_quotes(prefix));
  }

  void drop_gradient(const Parameter<B>& entry) {
    device_.run(op::Fill<T>{entry.tensor.size(), 0, entry.gradient});
    if (entry.gathered) entry.gathered = 0;
  }

  /// Hands what the layers have gathered to `statistics_`. False if that is nothing.
  bool take_gathered() {
    const Slice& all = slice(Role::statistic);
    bool found = false;
    for (const Parameter<B>& entry : entries_) {
      if (entry.gathered.value_or(0) == 0) continue;
      if (!std::exchange(found, true)) statistics_.begin(all.values, all.gradients, all.size);
      statistics_.add(entry.tensor.data - all.values, aligned_size(entry), std::exchange(*entry.gathered, 0));
    }
    return found;
  }

  static Index aligned_size(const Parameter<B>& entry) { return round_up(entry.tensor.size(), 16); }

  void allocate() {
    changed();
    for (const Parameter<B>& entry : entries_) {
      // Those statistics are of the values that go.
      if (entry.gathered.value_or(0) != 0) drop_gradient(entry);
    }
    if (std::exchange(allocated_, true)) return;
    Index total = 0;
    for (const Parameter<B>& entry : entries_) total += aligned_size(entry);
    T* next = memory_.allocate<T>(2 * total);
    device_.run(op::Fill<T>{2 * total, 0, next});
    for (const Role role : {Role::weight, Role::bias, Role::statistic}) {
      T* first = next;
      for (Parameter<B>& entry : entries_) {
        if (entry.role != role) continue;
        entry.tensor.data = next;
        entry.gradient = next + total;
        next += aligned_size(entry);
      }
      slices_[static_cast<std::size_t>(role)] = {first, first + total, next - first};
    }
  }

  B& device_;
  Arena memory_;
  std::deque<Parameter<B>> entries_;
  std::array<Slice, 3> slices_{};
  bool allocated_ = false;
  bool froze_in_step_ = false;
  op::WeightVersion version_ = 0;
  std::set<std::string> names_;
  detail::RunningStatistics<B> statistics_{device_};
  /// The version that end_step() left, if it moved the statistics.
  op::WeightVersion provisional_ = 0;
};

/// Where a layer declares its parameters: `scope / "conv1"` prefixes their names with "conv1.".
template <Backend B>
struct Scope {
  Parameters<B>& parameters;
  std::string prefix{};

  Scope operator/(const std::string& name) const { return {parameters, prefix + name + "."}; }

  [[nodiscard]] const Parameter<B>& declare(const std::string& name, const Shape& shape, Role role,
                                            Init init = {}) const {
    return parameters.declare(prefix + name, shape, role, std::move(init));
  }
};

/// The parameters that a block has declared in its scope. Make it after them.
template <Backend B>
class Declared {
 public:
  explicit Declared(const Scope<B>& scope)
      : entries_(&scope.parameters.entries()), first_(entries_->size()), end_(first_) {
    while (first_ > 0 && (*entries_)[first_ - 1].name.starts_with(scope.prefix)) --first_;
  }

  [[nodiscard]] Trains trains() const {
    std::size_t frozen = 0;
    for (std::size_t i = first_; i < end_; ++i) frozen += (*entries_)[i].frozen ? 1 : 0;
    return frozen == 0 ? Trains::all : frozen == end_ - first_ ? Trains::none : Trains::some;
  }

 private:
  const std::deque<Parameter<B>>* entries_;
  std::size_t first_, end_;
};

}  // namespace maniera
