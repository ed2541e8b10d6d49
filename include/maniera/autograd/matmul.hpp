// Matrix products over the last two axes, with the axes before them broadcast, as in NumPy.
#pragma once

#include "maniera/autograd/broadcast.hpp"

namespace maniera {

namespace detail {

/// a and b have the same leading axes, or b has none.
template <Backend B>
Var<B> batched_product(const Var<B>& a, const Var<B>& b, bool b_transposed, const Shape& shape) {
  using T = ScalarOf<B>;
  // One b for all makes a single tall matrix of a.
  const Index batch = b.shape().part(0, b.shape().rank() - 2).size();
  const Index rows = batch == 1 ? shape.rows() : shape[shape.rank() - 2];
  const Index depth = a.shape().channels(), columns = shape.channels();
  const Var<B> y = a.tape().result(shape, a, b);
  a.tape().run(op::Matmul<T>{batch, rows, depth, columns, {a.data()}, {b.data(), b_transposed}, {y.data()}});
  y.on_backward([=](const T* dy) {
    if (const Gradient<T> da = a.gradient())
      a.tape().run(op::Matmul<T>{batch, rows, columns, depth, {dy}, {b.data(), !b_transposed}, da});
    if (const Gradient<T> db = b.gradient()) {
      a.tape().run(b_transposed ? op::Matmul<T>{batch, columns, rows, depth, {dy, true}, {a.data()}, db}
                                : op::Matmul<T>{batch, depth, rows, columns, {a.data(), true}, {dy}, db});
    }
  });
  return y;
}

template <Backend B>
Var<B> matrix_product(const Var<B>& a, const Var<B>& b, bool b_transposed) {
  const Shape &s = a.shape(), &t = b.shape();
  precondition(s.rank() >= 1 && t.rank() >= 2 && s.channels() == t[t.rank() - (b_transposed ? 1 : 2)],
               "matmul: ", s, " and ", b_transposed ? "the transpose of " : "", t, " do not fit");
  const Index columns = t[t.rank() - (b_transposed ? 2 : 1)];
  const Shape of_b = t.part(0, t.rank() - 2);
  const Shape batch = broadcast_shapes(s.part(0, s.rank() - 2), of_b, "multiply batches of matrices");
  // A vector is a matrix of one row, whose axis the result lacks.
  const Index rows = s.rank() == 1 ? 1 : s[s.rank() - 2];
  const Var<B> all_a = broadcast_to(a, batch.followed_by({rows, s.channels()}));
  const Var<B> all_b =
      of_b.size() == 1 ? b : broadcast_to(b, batch.followed_by(t.part(t.rank() - 2, t.rank())));
  const Var<B> y = batched_product(all_a, all_b, b_transposed, batch.followed_by({rows, columns}));
  return s.rank() == 1 ? y.reshaped(batch.followed_by({columns})) : y;
}

}  // namespace detail

/// From [..., rows, depth] and [..., depth, columns] to [..., rows, columns]. Either may be a vector [depth].
template <Backend B>
Var<B> matmul(const Var<B>& a, const Var<B>& b) {
  if (b.shape().rank() != 1) return detail::matrix_product(a, b, false);
  precondition(a.shape().rank() >= 1 && a.shape().channels() == b.size(), "matmul: ", a.shape(), " and ",
               b.shape(), " do not fit");
  return detail::matrix_product(a, b.reshaped({b.size(), 1}), false)
      .reshaped(a.shape().part(0, a.shape().rank() - 1));
}

/// matmul(a, transpose(b)), without the copy.
template <Backend B>
Var<B> matmul_transposed(const Var<B>& a, const Var<B>& b) {
  return detail::matrix_product(a, b, true);
}

template <Backend B>
std::vector<Example<B>> matmul_examples() {
  using X = typename Example<B>::Inputs;
  const auto product = [](X x) { return matmul(x[0], x[1]); };
  const auto transposed = [](X x) { return matmul_transposed(x[0], x[1]); };
  return {{"matmul", {{2, 3, 5}, {5, 4}}, product},
          {"matmul of broadcast batches", {{2, 1, 3, 4}, {3, 4, 2}}, product},
          {"matmul of many", {{13, 17, 35}, {13, 35, 33}}, product},
          {"matmul by a vector", {{2, 3, 19}, {19}}, product},
          {"matmul of a vector", {{5}, {2, 5, 3}}, product},
          {"matmul by a transpose", {{2, 7, 5}, {2, 3, 5}}, transposed}};
}

}  // namespace maniera
