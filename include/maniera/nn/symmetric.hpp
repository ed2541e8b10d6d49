// Layers whose weights are tied over a square board's eight symmetries, so that turning the input turns the
// output (Clark and Storkey, ICML 2015). Only the free values are parameters.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "maniera/core/symmetry.hpp"
#include "maniera/nn/layers.hpp"

namespace maniera {

enum class Tied : bool { no, yes };

/// Numbers the places of a tensor so that those which a symmetry maps onto each other share a number.
struct Orbits {
  std::vector<std::int32_t> of_place;
  Index count = 0;

  static Orbits of_cells(Index side, Tied tied) {
    return find(side * side, tied,
                [=](Index cell, int symmetry) { return transformed(cell, side, symmetry); });
  }
  static Orbits of_pairs(Index side, Tied tied) {
    const Index cells = side * side;
    return find(cells * cells, tied, [=](Index pair, int symmetry) {
      return transformed(pair / cells, side, symmetry) * cells + transformed(pair % cells, side, symmetry);
    });
  }

 private:
  template <class Image>
  static Orbits find(Index places, Tied tied, Image image) {
    Orbits orbits{std::vector<std::int32_t>(places, -1)};
    for (Index place = 0; place < places; ++place) {
      if (orbits.of_place[place] >= 0) continue;
      for (int symmetry = 0; symmetry < (tied == Tied::yes ? square_symmetries : 1); ++symmetry)
        orbits.of_place[image(place, symmetry)] = static_cast<std::int32_t>(orbits.count);
      ++orbits.count;
    }
    return orbits;
  }
};

/// A parameter with a row for each orbit, which reads as one with a row for each place.
template <Backend B>
class TiedParameter {
 public:
  TiedParameter(const Scope<B>& scope, const std::string& name, Orbits orbits, Index row, Role role,
                Init init = {})
      : orbits_(std::move(orbits)), free_(scope.declare(name, {orbits_.count, row}, role, std::move(init))) {}

  [[nodiscard]] Var<B> on(Tape<B>& tape) const { return gather(free_.on(tape), orbits_.of_place, 0); }

 private:
  Orbits orbits_;
  const Parameter<B>& free_;
};

/// Each filter equals its own mirror images.
template <Backend B>
class SymmetricConv {
 public:
  SymmetricConv(const Scope<B>& scope, Index in, Index out, Index side, Tied tied = Tied::yes)
      : shape_{side, side, in, out},
        weight_(scope, "weight", Orbits::of_cells(side, tied), in * out, Role::weight,
                {.radius = std::sqrt(3.0 / static_cast<double>(shape_.rows()))}),
        bias_(scope.declare("bias", {out}, Role::bias)) {}

  [[nodiscard]] Var<B> weight(Tape<B>& tape) const { return weight_.on(tape).reshaped(shape_); }
  [[nodiscard]] Var<B> bias(Tape<B>& tape) const { return bias_.on(tape); }

  Var<B> operator()(const Var<B>& x) const { return conv(x, weight(x.tape()), bias(x.tape())); }

 private:
  Shape shape_;
  TiedParameter<B> weight_;
  const Parameter<B>& bias_;
};

/// A dense layer from [boards, side, side, in] to a value for each cell. The weight between two cells equals
/// that between their images.
template <Backend B>
class SymmetricLinear {
 public:
  SymmetricLinear(const Scope<B>& scope, Index in, Index side, Tied tied = Tied::yes)
      : cells_(side * side),
        in_(in),
        weight_(scope, "weight", Orbits::of_pairs(side, tied), in, Role::weight,
                {.radius = std::sqrt(3.0 / static_cast<double>(cells_ * in))}),
        bias_(scope, "bias", Orbits::of_cells(side, tied), 1, Role::bias) {}

  Var<B> operator()(const Var<B>& x) const {
    Tape<B>& tape = x.tape();
    return matmul_transposed(x.reshaped({x.shape()[0], cells_ * in_}),
                             weight_.on(tape).reshaped({cells_, cells_ * in_})) +
           bias_.on(tape).reshaped({cells_});
  }

 private:
  Index cells_, in_;
  TiedParameter<B> weight_, bias_;
};

}  // namespace maniera
