// A Maia or a Maia-3, whichever a file holds.
#pragma once

#include <memory>
#include <type_traits>
#include <variant>

#include "maniera/maia/predict.hpp"
#include "maniera/models/maia3.hpp"

namespace maniera {

/// It stands wherever a Policy does, and as the Model of the jobs in finetune_player.hpp.
template <Backend B>
class AnyMaia {
 public:
  using Networks = std::variant<Maia<B>, Maia3<B>>;

  /// Calls visit(std::type_identity<the network's type>).
  template <class Visit>
  static auto visit_type(const Weights& weights, Visit visit) {
    return is_maia3(weights) ? visit(std::type_identity<Maia3<B>>()) : visit(std::type_identity<Maia<B>>());
  }

  AnyMaia(B& device, const Weights& weights)
      : device_(device), network_(visit_type(weights, [&]<class Network>(std::type_identity<Network>) {
          return std::make_unique<Networks>(std::in_place_type<Network>, device, weights);
        })) {}

  [[nodiscard]] B& device() const { return device_; }
  [[nodiscard]] const Networks& network() const { return *network_; }

 private:
  B& device_;
  std::unique_ptr<const Networks> network_;
};

template <Backend B>
class Predictor<B, AnyMaia<B>> {
 public:
  explicit Predictor(const AnyMaia<B>& model) : Predictor(model, model.device()) {}
  Predictor(const AnyMaia<B>& model, B& device)
      : own_(std::visit(
            [&]<class Network>(const Network& network) {
              return Own(std::in_place_type<Predictor<B, Network>>, network, device);
            },
            model.network())) {}

  void ignore_habits() {
    std::visit([](auto& own) { own.ignore_habits(); }, own_);
  }
  [[nodiscard]] bool is_full() const {
    return std::visit([](const auto& own) { return own.is_full(); }, own_);
  }
  void add(const chess::History& history) {
    std::visit([&](auto& own) { own.add(history); }, own_);
  }
  [[nodiscard]] Index pending() const {
    return std::visit([](const auto& own) { return own.pending(); }, own_);
  }
  std::span<const Prediction> answer() {
    return std::visit([](auto& own) { return own.answer(); }, own_);
  }
  std::vector<Prediction> run() {
    return std::visit([](auto& own) { return own.run(); }, own_);
  }
  const Prediction& operator()(const chess::History& history) {
    add(history);
    return answer().back();
  }

 private:
  using Own = std::variant<Predictor<B, Maia<B>>, Predictor<B, Maia3<B>>>;
  Own own_;
};

}  // namespace maniera
