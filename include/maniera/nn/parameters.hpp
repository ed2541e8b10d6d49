// A model's numbers, in one flat buffer with one flat gradient. Layers declare slices of it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "maniera/autograd/fused.hpp"
#include "maniera/core/random.hpp"
#include "maniera/core/weights.hpp"

namespace maniera {

/// The buffer holds the roles in this order.
enum class Role : std::uint8_t {
  /// Trained with weight decay.
  kernel,
  /// Trained without.
  offset,
  /// Batch norm's running statistics. In place of a gradient, each gathers the current step's statistics.
  statistic,
};

/// Value i starts at centre + i slope, plus noise that is uniform within the radius.
struct Init {
  double centre = 0;
  double slope = 0;
  double radius = 0;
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

  [[nodiscard]] Var<B> on(Tape<B>& tape) const {
    if (role == Role::kernel) tape.will_write_kernels(gradient + tensor.size());
    const Var<B> var = tape.parameter(tensor, gradient);
    var.hints().version = *version;
    return var;
  }
  [[nodiscard]] op::Trained<T> trained() const { return {tensor.data, gradient}; }
};

namespace detail {
inline std::atomic<op::WeightVersion> last_weight_version = 0;
}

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
    require(!allocated_, "cannot declare '", name, "' after the parameters have been allocated");
    return entries_.emplace_back(Parameter<B>{std::move(name), role, init, {nullptr, shape}, &version_});
  }

  void initialise(std::uint64_t seed) {
    allocate();
    for (const Parameter<B>& entry : entries_) {
      Random random(seed, hash_text(entry.name));
      std::vector<T> host(entry.tensor.size());
      const auto [centre, slope, radius] = entry.init;
      for (Index i = 0; i < entry.tensor.size(); ++i) {
        host[i] =
            static_cast<T>(centre + static_cast<double>(i) * slope + radius * (2 * random.uniform() - 1));
      }
      device_.upload(entry.tensor.data, host.data(), entry.tensor.size());
    }
  }

  /// Shapes are checked first, so a file cannot ask for more memory than it fills.
  void load(const Weights& weights) {
    for (const Parameter<B>& entry : entries_) std::ignore = weights.tensor(entry.name, entry.tensor.shape);
    allocate();
    for (const Parameter<B>& entry : entries_) {
      const std::vector<float>& stored = weights.tensors.at(entry.name).values;
      require(
          entry.role != Role::statistic || !entry.name.ends_with("variance") || std::ranges::min(stored) >= 0,
          weights.source, ": '", entry.name, "' is negative");
      const std::vector<T> host(stored.begin(), stored.end());
      device_.upload(entry.tensor.data, host.data(), entry.tensor.size());
    }
  }

  [[nodiscard]] Weights to_weights() const {
    Weights weights;
    for (const Parameter<B>& entry : entries_) {
      std::vector<T> host(entry.tensor.size());
      device_.download(host.data(), entry.tensor.data, entry.tensor.size());
      weights.tensors[entry.name] = {entry.tensor.shape, {host.begin(), host.end()}};
    }
    return weights;
  }

  /// Call it after writing to the values yourself, since back ends keep weights rearranged until they change.
  void changed() { version_ = ++detail::last_weight_version; }

  /// Moves the running statistics toward those gathered since the last call.
  void update_statistics(double momentum) {
    const Slice& s = slice(Role::statistic);
    device_.run(op::Combine<T>{s.size, s.values, static_cast<T>(momentum), s.gradients,
                               static_cast<T>(1 - momentum), s.values});
    device_.run(op::Fill<T>{s.size, 0, s.gradients});
    changed();
  }

  [[nodiscard]] B& device() const { return device_; }
  [[nodiscard]] const std::deque<Parameter<B>>& entries() const { return entries_; }
  [[nodiscard]] const Slice& slice(Role role) const { return slices_[static_cast<std::size_t>(role)]; }
  /// Kernels and offsets together, with the zeros that align them.
  [[nodiscard]] Slice trainable() const {
    return {slices_[0].values, slices_[0].gradients, slice(Role::kernel).size + slice(Role::offset).size};
  }
  [[nodiscard]] Index trainable_count() const {
    Index count = 0;
    for (const Parameter<B>& entry : entries_)
      count += entry.role == Role::statistic ? 0 : entry.tensor.size();
    return count;
  }

 private:
  static Index aligned_size(const Parameter<B>& entry) { return round_up(entry.tensor.size(), 16); }

  void allocate() {
    changed();
    if (std::exchange(allocated_, true)) return;
    Index total = 0;
    for (const Parameter<B>& entry : entries_) total += aligned_size(entry);
    T* next = memory_.allocate<T>(2 * total);
    device_.run(op::Fill<T>{2 * total, 0, next});
    for (const Role role : {Role::kernel, Role::offset, Role::statistic}) {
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
  op::WeightVersion version_ = 0;
};

/// Where a layer declares its parameters: `scope / "conv1"` prefixes their names with "conv1.".
template <Backend B>
struct Scope {
  Parameters<B>& parameters;
  std::string prefix{};

  Scope operator/(const std::string& name) const { return {parameters, prefix + name + "."}; }

  [[nodiscard]] const Parameter<B>& declare(const std::string& name, const Shape& shape, Role role,
                                            Init init = {}) const {
    return parameters.declare(prefix + name, shape, role, init);
  }
};

}  // namespace maniera
