// Shapes and tensor views. A tensor is contiguous, channels-last, and owns nothing.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <ostream>

#include "maniera/core/error.hpp"

namespace maniera {

using Index = std::ptrdiff_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

class Shape {
 public:
  static constexpr int max_rank = 6;

  Shape() = default;
  Shape(std::initializer_list<Index> extents) {
    for (const Index extent : extents) append(extent);
  }

  MANIERA_NOINLINE void append(Index extent) {
    precondition(rank_ < max_rank, "a shape has at most ", max_rank, " axes");
    precondition(extent >= 0, "a shape cannot have the extent ", extent);
    // Far more than any memory holds, and low enough that no count of bytes overflows.
    double elements = static_cast<double>(extent);
    for (const Index other : *this) elements *= static_cast<double>(other);
    precondition(elements < static_cast<double>(std::numeric_limits<Index>::max()) / 9,
                 "a shape with the extent ", extent, " has too many elements");
    extents_[rank_++] = extent;
  }

  [[nodiscard]] int rank() const { return rank_; }
  Index operator[](int axis) const { return extents_[axis]; }
  [[nodiscard]] const Index* begin() const { return extents_.data(); }
  [[nodiscard]] const Index* end() const { return extents_.data() + rank_; }

  [[nodiscard]] Index size() const { return rows() * channels(); }
  /// The last extent.
  [[nodiscard]] Index channels() const { return rank_ == 0 ? 1 : extents_[rank_ - 1]; }
  /// The product of all extents but the last.
  [[nodiscard]] Index rows() const {
    Index product = 1;
    for (int axis = 0; axis + 1 < rank_; ++axis) product *= extents_[axis];
    return product;
  }
  [[nodiscard]] Shape with_channels(Index channels) const {
    return part(0, rank_ - 1).followed_by({channels});
  }

  /// The place of an axis, which if negative counts from the end.
  [[nodiscard]] int axis(Index number) const {
    precondition(number >= -rank_ && number < rank_, "the shape ", *this, " has no axis ", number);
    return static_cast<int>(number < 0 ? number + rank_ : number);
  }

  /// The axes [first, last).
  [[nodiscard]] Shape part(int first, int last) const {
    Shape result;
    for (; first < last; ++first) result.append(extents_[first]);
    return result;
  }

  [[nodiscard]] Shape followed_by(const Shape& more) const {
    Shape result = *this;
    for (const Index extent : more) result.append(extent);
    return result;
  }

  [[nodiscard]] Shape with_extent(int axis, Index extent) const {
    return part(0, axis).followed_by({extent}).followed_by(part(axis + 1, rank_));
  }

  bool operator==(const Shape&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    out << '[';
    for (int axis = 0; axis < shape.rank_; ++axis) out << (axis > 0 ? ", " : "") << shape[axis];
    return out << ']';
  }

 private:
  std::array<Index, max_rank> extents_{};
  int rank_ = 0;
};

/// `data` points into the memory of a back end, which the host may not be able to read.
template <class T>
struct Tensor {
  T* data = nullptr;
  Shape shape;

  [[nodiscard]] Index size() const { return shape.size(); }
};

}  // namespace maniera
