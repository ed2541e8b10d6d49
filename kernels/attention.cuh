// Attention within windows. Windows are packed, so the mask is just the window's length.
//
// One block for each head of each window; a warp takes 16 x 8 tiles of each product on tensor cores. The head
// is read once into shared memory, and one too large for that in place. It takes any shape and precision, and
// its scalar loads bound it: over 100 instructions for each mma. window_attention.cuh is the fast case.
#pragma once

#include "loops.cuh"
#include "tensor_core.cuh"

namespace maniera::cuda {

struct HeadMatrix {
  Values values;
  int rows, columns, row_stride, column_stride = 1;

  [[nodiscard]] __device__ HeadMatrix transposed() const {
    return {values, columns, rows, column_stride, row_stride};
  }
  [[nodiscard]] __device__ int at(int row, int column) const {
    return row * row_stride + column * column_stride;
  }
  /// Zero outside.
  __device__ float operator()(int row, int column) const {
    return row < rows && column < columns ? values[at(row, column)] : 0;
  }
};

struct AttentionView {
  Segments segments;
  int heads, head_width;
  Values qkv;
  float* weights;
  Options options;
  /// Whether the head fits in shared memory.
  bool staged = false;

  [[nodiscard]] constexpr int width() const { return heads * head_width; }
};

/// The block's head of its window.
class Head {
 public:
  __device__ explicit Head(const AttentionView& view)
      : view_(view),
        first_(view.segments.begin(block_x())),
        length_(static_cast<int>(view.segments.length(block_x()))) {}

  [[nodiscard]] __device__ int length() const { return length_; }
  /// Part `part` of `parts` of a tensor [rows, parts, heads, head_width].
  [[nodiscard]] __device__ HeadMatrix of(Values tensor, int part = 0, int parts = 1) const {
    return {tensor.from((first_ * parts + part) * view_.width() + Index{block_y()} * view_.head_width),
            length_, view_.head_width, parts * view_.width()};
  }
  /// Of a tensor [rows, heads, longest].
  [[nodiscard]] __device__ HeadMatrix square(float* tensor) const {
    const auto longest = static_cast<int>(view_.segments.longest);
    return {tensor + (first_ * view_.heads + block_y()) * longest, length_, length_, view_.heads * longest};
  }

  /// Room in shared memory in place of `m`, if the head is staged.
  __device__ HeadMatrix room(const HeadMatrix& m) {
    if (!view_.staged) return m;
    const float* start = static_cast<float*>(shared_memory()) + used_;
    used_ += m.rows * padded(m.columns);
    return {start, m.rows, m.columns, padded(m.columns)};
  }
  __device__ HeadMatrix load(const HeadMatrix& m) {
    const HeadMatrix copy = room(m);
    const auto row = [&](Index i) { return static_cast<int>(i) / m.columns; };
    const auto column = [&](Index i) { return static_cast<int>(i) % m.columns; };
    in_batches(
        thread(), view_.staged ? m.rows * m.columns : 0, block_threads,
        [&](Index i) { return m(row(i), column(i)); },
        [&](Index i, float value) { copy.values.set(copy.at(row(i), column(i)), value); });
    return copy;
  }
  /// Rows four words apart in the banks suit the fragments' eight rows of four.
  static constexpr int padded(int columns) { return columns + 4; }

  /// c = scale a b, or c += that.
  __device__ void multiply(const HeadMatrix& a, const HeadMatrix& b, const HeadMatrix& c, float scale,
                           bool add = false) const {
    const int across = (c.columns + 7) / 8;
    for (int tile = warp(); tile < (c.rows + 15) / 16 * across; tile += block_warps) {
      const int top = tile / across * 16;
      const int left = tile % across * 8;
      float sums[4]{};
      for (int k = 0; k < a.columns; k += 8) add_step(sums, a, b, top, left, k);
      MANIERA_UNROLLED
      for (int i = 0; i < 4; ++i) {
        const int row = top + fragment_row(i);
        const int column = left + fragment_column(i);
        if (row < c.rows && column < c.columns) c.values.put(c.at(row, column), scale * sums[i], add);
      }
    }
  }

 private:
  /// bf16 values are TF32 values too, so they need no instruction of their own.
  __device__ void add_step(float (&sums)[4], const HeadMatrix& a, const HeadMatrix& b, int top, int left,
                           int k) const {
    if (view_.options.kernels == Kernels::cudnn) {
      for (int j = k; j < k + 8; ++j) {
        MANIERA_UNROLLED
        for (int i = 0; i < 4; ++i) sums[i] += a(top + fragment_row(i), j) * b(j, left + fragment_column(i));
      }
      return;
    }
    const bool exact = view_.options.precision == Precision::fp32;
    const auto word = [=](float value) { return exact ? as_word(value) : to_tf32(value); };
    const int g = lane() / 4;
    k += lane() % 4;
    const Word words[4]{word(a(top + g, k)), word(a(top + g + 8, k)), word(a(top + g, k + 4)),
                        word(a(top + g + 8, k + 4))};
    const Word b0 = word(b(k, left + g));
    const Word b1 = word(b(k + 4, left + g));
    exact ? multiply_fragments<Precision::fp32>(sums, words, b0, b1)
          : multiply_fragments<Precision::tf32>(sums, words, b0, b1);
  }

  const AttentionView& view_;
  Index first_;
  int length_;
  int used_ = 0;
};

static MANIERA_KERNEL attention_kernel(AttentionView view, Values y) {
  Head head(view);
  const HeadMatrix q = head.load(head.of(view.qkv, 0, 3));
  const HeadMatrix k = head.load(head.of(view.qkv, 1, 3));
  const HeadMatrix v = head.load(head.of(view.qkv, 2, 3));
  const HeadMatrix kept = head.square(view.weights);
  const HeadMatrix scores = head.room(kept);
  barrier();
  head.multiply(q, k.transposed(), scores, 1 / sqrtf(static_cast<float>(view.head_width)));
  barrier();
  for (int row = warp(); row < head.length(); row += block_warps) {
    float largest = -INFINITY;
    for (int j = lane(); j < head.length(); j += 32) largest = fmaxf(largest, scores(row, j));
    largest = warp_reduce(largest, Larger{});
    const float sum =
        warp_sum(0, head.length(), [&](Index j) { return expf(scores(row, static_cast<int>(j)) - largest); });
    for (int j = lane(); j < head.length(); j += 32) {
      const float weight = expf(scores(row, j) - largest) / sum;
      scores.values.set(scores.at(row, j), weight);
      kept.values.set(kept.at(row, j), weight);
    }
  }
  barrier();
  head.multiply(scores, v, head.of(y), 1);
}

/// `spare` is shaped like the weights, and used only if the head is not staged.
static MANIERA_KERNEL attention_backward_kernel(AttentionView view, Values dy, Values dqkv, bool add,
                                                float* spare) {
  Head head(view);
  const HeadMatrix q = head.load(head.of(view.qkv, 0, 3));
  const HeadMatrix k = head.load(head.of(view.qkv, 1, 3));
  const HeadMatrix v = head.load(head.of(view.qkv, 2, 3));
  const HeadMatrix dout = head.load(head.of(dy));
  const HeadMatrix weights = head.load(head.square(view.weights));
  const HeadMatrix dscores = head.room(head.square(view.staged ? view.weights : spare));
  barrier();
  head.multiply(dout, v.transposed(), dscores, 1);
  barrier();
  for (int row = warp(); row < head.length(); row += block_warps) {
    float mean = 0;
    for (int j = lane(); j < head.length(); j += 32) mean += dscores(row, j) * weights(row, j);
    mean = warp_reduce(mean);
    for (int j = lane(); j < head.length(); j += 32)
      dscores.values.set(dscores.at(row, j), weights(row, j) * (dscores(row, j) - mean));
  }
  barrier();
  const float scale = 1 / sqrtf(static_cast<float>(view.head_width));
  head.multiply(dscores, k, head.of(dqkv, 0, 3), scale, add);
  head.multiply(dscores.transposed(), q, head.of(dqkv, 1, 3), scale, add);
  head.multiply(weights.transposed(), dout, head.of(dqkv, 2, 3), 1, add);
}

/// Stages the head if so many matrices [longest, head_width] and [longest, longest] fit.
inline Grid plan_heads(AttentionView& view, Index oblongs, Index squares) {
  const Index longest = view.segments.longest;
  require(longest * std::max<Index>(Index{3} * view.width(), view.heads * longest) <= INT32_MAX,
          "attention: windows of ", longest, " rows are too long for the GPU");
  const std::size_t bytes =
      sizeof(float) * longest *
      (oblongs * Head::padded(view.head_width) + squares * Head::padded(static_cast<int>(longest)));
  view.staged = bytes <= most_shared_bytes;
  return {view.segments.count, view.heads, view.staged ? bytes : 0};
}

inline void attend(Context& context, AttentionView view, Values y) {
  const Grid grid = plan_heads(view, 3, 1);
  context.launch(attention_kernel, grid, view, y);
}

inline void attend_backward(Context& context, AttentionView view, Values dy, Values dqkv, bool add) {
  const Grid grid = plan_heads(view, 4, 2);
  float* spare =
      view.staged ? nullptr : context.floats(view.segments.rows * view.heads * view.segments.longest);
  context.launch(attention_backward_kernel, grid, view, dy, dqkv, add, spare);
}

inline AttentionView view_of(const Context& context, const op::Attention<float>& f) {
  return {f.segments,     static_cast<int>(f.heads), static_cast<int>(f.head_width), f.qkv, f.weights,
          context.options};
}

inline void run(Context& context, const op::Attention<float>& f) {
  attend(context, view_of(context, f), f.y);
}

inline void run(Context& context, const op::AttentionBackward<float>& b) {
  if (b.dqkv) attend_backward(context, view_of(context, b.forward), b.dy, b.dqkv.data, b.dqkv.add);
}

}  // namespace maniera::cuda
