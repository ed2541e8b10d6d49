// What a model must have to be used in place of a Maia.
//
// A function on policies starts with an unnamed template parameter. In release 0.1 the back end stood there,
// and a call such as predict<Cpu>(...) may still name it.
#pragma once

#include <concepts>
#include <type_traits>

#include "maniera/chess/game.hpp"
#include "maniera/nn/layers.hpp"

namespace maniera {

template <class Model>
using BackendOf = std::remove_reference_t<decltype(std::declval<const Model&>().device())>;

/// How a model sees chess: append() adds a position to an Input, and index() gives a legal move's place among
/// its `moves` logits. chess::MaiaEncoding is one.
template <class E>
concept PolicyEncoding = std::semiregular<typename E::Input> &&
                         requires(typename E::Input input, const chess::History& history, chess::Move move) {
                           input.clear();
                           E::append(input, history);
                           { E::index(history.board(), move) } -> std::convertible_to<Index>;
                           { E::moves } -> std::convertible_to<Index>;
                         };

/// From positions to logits: `policy` is [positions, moves], and `value` [positions, 3] for a win, a draw and
/// a loss of the side to move.
template <class Model>
concept PolicyNetwork =
    PolicyEncoding<typename Model::Encoding> &&
    requires(const Model& model, Tape<BackendOf<Model>>& tape, const typename Model::Encoding::Input& input) {
      { model(tape, input).policy } -> std::convertible_to<Var<BackendOf<Model>>>;
      { model(tape, input).value } -> std::convertible_to<Var<BackendOf<Model>>>;
    };

/// One of several networks, as AnyMaia is. It brings its own Predictor.
template <class Model>
concept PolicyChoice = requires { typename Model::Networks; };

/// Enough to predict, evaluate, play and search.
template <class Model>
concept Policy = PolicyNetwork<Model> || PolicyChoice<Model>;

/// One that saves work if it is told each position's legal moves, as indices of its logits.
template <class Model>
concept TakesLegalMoves =
    requires(const Model& model, Tape<BackendOf<Model>>& tape, const typename Model::Encoding::Input& input) {
      model(tape, input, NormMode{}, op::Wanted{});
    };

/// One that can be made from a file, as UCI's WeightsFile and the ranking by models need.
template <class Model>
concept LoadablePolicy = Policy<Model> && std::constructible_from<Model, BackendOf<Model>&, const Weights&>;

/// One that Finetuner can train. If it has batch norms, it takes a NormMode after the input.
template <class Model>
concept TrainablePolicy = Policy<Model> && requires(Model model) {
  { model.parameters() } -> std::same_as<Parameters<BackendOf<Model>>&>;
};

/// One for the whole fine-tuning job, which also saves it.
template <class Model>
concept TunablePolicy = LoadablePolicy<Model> && TrainablePolicy<Model> && requires(const Model model) {
  { model.to_weights() } -> std::same_as<Weights>;
};

/// One for the jobs that choose their base themselves.
template <class Model>
concept TunableChoice = TunablePolicy<Model> || (LoadablePolicy<Model> && PolicyChoice<Model>);

/// Calls visit(std::type_identity<the network that Model makes of these weights>).
template <Policy Model, class Visit>
auto visit_network_type([[maybe_unused]] const Weights& weights, Visit visit) {
  if constexpr (PolicyChoice<Model>) {
    return Model::visit_type(weights, visit);
  } else {
    return visit(std::type_identity<Model>());
  }
}

}  // namespace maniera
