// Attention in bf16 for the paper's heads: windows of up to 32 rows, 64 wide.
//
// A warp has one head, whose scores stay in its registers; the backward pass computes them again. A head
// moves 16 KB for 64 mma forward and 28 KB for 160 backward, so memory bounds both.
#pragma once

#include "attention.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

inline constexpr int window_rows = 32, window_warps = 2;
#define MANIERA_WINDOW_KERNEL MANIERA_KERNEL_OF(32 * window_warps, 4)

inline bool suits_window_attention(const Segments& windows, Index heads, Index head_width) {
  return windows.longest <= window_rows && head_width == 64 && heads % window_warps == 0;
}

/// 32 rows in shared memory. The padding puts the eight rows of an ldmatrix in different banks.
template <int Columns>
struct WindowMatrix {
  alignas(16) std::uint16_t at[window_rows][Columns + 8];

  /// The 16 x 16 square at (row, column) as mma's first operand.
  __device__ void load(Word (&words)[4], int row, int column) const {
    load_matrices(words, &at[row + lane() % 16][column + lane() / 16 * 8]);
  }
  /// That square of the transpose.
  __device__ void load_transposed(Word (&words)[4], int row, int column) const {
    load_matrices_transposed(words, &at[column + lane() / 16 * 8 + lane() % 8][row + lane() / 8 % 2 * 8]);
  }
};

/// A warp's product of 32 rows: [16 rows][8 columns][mma's four].
template <int Columns>
struct WindowSums {
  float at[2][Columns / 8][4];

  /// Calls body(value, which of this thread's four rows has it).
  template <class Body>
  __device__ void for_each_sum(Body body) {
    MANIERA_UNROLLED
    for (int i = 0; i < Columns; ++i)
      body(at[i / (Columns / 2)][i / 4 % (Columns / 8)][i % 4], i / (Columns / 2) * 2 + i % 4 / 2);
  }

  /// As WindowMatrix::load, from the registers.
  __device__ void load(Word (&words)[4], int row, int column) const {
    MANIERA_UNROLLED
    for (int i = 0; i < 4; ++i) {
      const float(&tile)[4] = at[row / 16][column / 8 + i / 2];
      words[i] = to_halves(tile[i % 2 * 2], tile[i % 2 * 2 + 1]);
    }
  }

  __device__ void store(WindowMatrix<Columns>& to) const {
    std::uint16_t* first = &to.at[lane() / 4][lane() % 4 * 2];
    MANIERA_UNROLLED
    for (int i = 0; i < Columns / 2; ++i) {
      const float(&tile)[4] = at[i % 4 / 2][i / 4];
      *reinterpret_cast<Word*>(first + i % 4 * 8 * (Columns + 8) + i / 4 * 8) =
          to_halves(tile[i % 2 * 2], tile[i % 2 * 2 + 1]);
    }
  }
};

/// sums += a b', over the head's width.
__device__ inline void add_scores(WindowSums<32>& sums, const WindowMatrix<64>& a,
                                  const WindowMatrix<64>& b) {
  MANIERA_UNROLLED
  for (int k = 0; k < 64; k += 16) {
    Word left[2][4], right[2][4];
    MANIERA_UNROLLED
    for (int i = 0; i < 2; ++i) {
      a.load(left[i], 16 * i, k);
      load_matrices(right[i], &b.at[16 * i + lane() / 16 * 8 + lane() % 8][k + lane() / 8 % 2 * 8]);
    }
    MANIERA_UNROLLED
    for (int i = 0; i < 8; ++i)
      mma_bf16(sums.at[i / 4][i % 4], left[i / 4], right[i % 4 / 2][i % 2 * 2],
               right[i % 4 / 2][i % 2 * 2 + 1]);
  }
}

/// a b, over the window. load_a(words, row, column) gives a square of a.
template <class Load>
__device__ WindowSums<64> mix(Load load_a, const WindowMatrix<64>& b) {
  WindowSums<64> sums{};
  MANIERA_UNROLLED
  for (int k = 0; k < window_rows; k += 16) {
    Word left[2][4];
    load_a(left[0], 0, k);
    load_a(left[1], 16, k);
    MANIERA_UNROLLED
    for (int n = 0; n < 8; n += 2) {
      Word right[4];
      load_matrices_transposed(right, &b.at[k + lane() % 16][8 * n + lane() / 16 * 8]);
      MANIERA_UNROLLED
      for (int i = 0; i < 4; ++i)
        mma_bf16(sums.at[i / 2][n + i % 2], left[i / 2], right[i % 2 * 2], right[i % 2 * 2 + 1]);
    }
  }
  return sums;
}

/// The windows in a tensor [rows, parts, heads, 64], as a kernel takes them.
struct Windows {
  const std::int32_t* offsets;
  int rows, longest;
  /// Of one part, in 16 bytes.
  int part_wides;
};

/// The warp's head of the block's window. A lane moves 16 bytes of every fourth row.
class WindowHead {
 public:
  __device__ explicit WindowHead(const Windows& w)
      : part_wides_(w.part_wides),
        first_(w.offsets != nullptr ? w.offsets[block_x()] : block_x() * w.longest),
        length_(w.offsets != nullptr ? w.offsets[block_x() + 1] - first_
                                     : std::min(w.longest, w.rows - first_)) {}

  /// Rows beyond the window repeat its last, so that they are finite.
  template <int Parts>
  __device__ void fetch(WindowMatrix<64>* to, const Wide* tensor) const {
    tensor += start(Parts);
    MANIERA_UNROLLED
    for (int i = 0; i < 8; ++i) {
      const Wide* row =
          tensor + static_cast<Word>(std::min(4 * i + lane() / 8, length_ - 1) * Parts * part_wides_);
      MANIERA_UNROLLED
      for (int part = 0; part < Parts; ++part, row += part_wides_)
        copy_async(&to[part].at[4 * i + lane() / 8][lane() % 8 * 8], row);
    }
    commit_copies();
  }

  template <int Parts>
  __device__ void write(Wide* tensor, const WindowMatrix<64>* from) const {
    const Index stride = Parts * part_wides_;
    Wide* row = tensor + start(Parts) + lane() / 8 * stride;
    MANIERA_UNROLLED
    for (int i = 0; i < 8; ++i, row += 4 * stride) {
      if (4 * i >= length_ - lane() / 8) break;
      MANIERA_UNROLLED
      for (int part = 0; part < Parts; ++part)
        store_wide(row + part * part_wides_,
                   load_wide<Wide>(&from[part].at[4 * i + lane() / 8][lane() % 8 * 8]));
    }
  }

  /// softmax(q k' / 8), with zeros beyond the window.
  [[nodiscard]] __device__ WindowSums<32> weights(const WindowMatrix<64>& q,
                                                  const WindowMatrix<64>& k) const {
    constexpr float to_exponent = 1.44269504F / 8;
    WindowSums<32> scores;
    MANIERA_UNROLLED
    for (int i = 0; i < 32; ++i)
      scores.at[i / 16][i / 4 % 4][i % 4] = i / 4 % 4 * 8 + i % 2 < length_ - lane() % 4 * 2 ? 0 : -INFINITY;
    add_scores(scores, q, k);
    Floats<4> largest{-INFINITY, -INFINITY, -INFINITY, -INFINITY}, sums{};
    scores.for_each_sum([&](float score, int row) { largest[row] = fmaxf(largest[row], score); });
    largest = each<4>([&](int row) {
      const float pair = fmaxf(largest[row], shuffle_xor(largest[row], 1));
      return to_exponent * fmaxf(pair, shuffle_xor(pair, 2));
    });
    scores.for_each_sum([&](float& score, int row) {
      sums[row] += score = power_of_two(to_exponent * score - largest[row]);
    });
    sums = sum_lanes<1, 4>(sums);
    const Floats<4> shares =
        each<4>([&](int row) { return 8 * row + lane() / 4 < length_ ? reciprocal(sums[row]) : 0.F; });
    scores.for_each_sum([&](float& score, int row) { score *= shares[row]; });
    return scores;
  }

 private:
  [[nodiscard]] __device__ Index start(int parts) const {
    return Index{first_} * (parts * part_wides_) + ((block_y() * window_warps + warp()) * 8 + lane() % 8);
  }

  int part_wides_, first_, length_;
};

struct WindowShared {
  WindowMatrix<64> qkv[window_warps][3];
};

static MANIERA_WINDOW_KERNEL window_attention_kernel(Windows windows, const Wide* qkv, Wide* y) {
  WindowMatrix<64>(&own)[3] = shared<WindowShared>().qkv[warp()];
  const WindowHead head(windows);
  head.fetch<3>(own, qkv);
  wait_copies<0>();
  barrier();
  const WindowSums<32> weights = head.weights(own[0], own[1]);
  const WindowSums<64> mixed =
      mix([&](Word(&words)[4], int row, int k) { weights.load(words, row, k); }, own[2]);
  barrier();
  mixed.store(own[0]);
  barrier();
  head.write<1>(y, own);
}

struct WindowBackwardShared {
  WindowMatrix<64> qkv[window_warps][3], dy[window_warps];
  WindowMatrix<32> weights[window_warps], dscores[window_warps];
};

/// Each gradient takes the place of its matrix, once that has been used.
static MANIERA_WINDOW_KERNEL window_attention_backward_kernel(Windows windows, const Wide* qkv,
                                                              const Wide* dy, Wide* dqkv) {
  auto& s = shared<WindowBackwardShared>();
  WindowMatrix<64>(&own)[3] = s.qkv[warp()];
  const WindowHead head(windows);
  head.fetch<3>(own, qkv);
  head.fetch<1>(&s.dy[warp()], dy);
  wait_copies<0>();
  barrier();
  const WindowSums<32> weights = head.weights(own[0], own[1]);
  WindowSums<32> dscores{};
  add_scores(dscores, s.dy[warp()], own[2]);
  const auto weight = [&](int i) { return weights.at[i / 16][i / 4 % 4][i % 4]; };
  Floats<4> means{};
  dscores.for_each_sum([&, i = 0](float dweight, int row) mutable { means[row] += dweight * weight(i++); });
  means = sum_lanes<1, 4>(means) * 0.125F;
  dscores.for_each_sum(
      [&, i = 0](float& value, int row) mutable { value = weight(i++) * (0.125F * value - means[row]); });
  weights.store(s.weights[warp()]);
  dscores.store(s.dscores[warp()]);
  const WindowSums<64> dq =
      mix([&](Word(&words)[4], int row, int k) { dscores.load(words, row, k); }, own[1]);
  barrier();
  const auto transposed = [](const WindowMatrix<32>& matrix) {
    return [&matrix](Word(&words)[4], int row, int k) { matrix.load_transposed(words, row, k); };
  };
  mix(transposed(s.dscores[warp()]), own[0]).store(own[1]);
  barrier();
  dq.store(own[0]);
  mix(transposed(s.weights[warp()]), s.dy[warp()]).store(own[2]);
  barrier();
  head.write<3>(dqkv, own);
}

inline Windows windows_of(const AttentionView& view) {
  return {view.segments.offsets, Operand::as_int(view.segments.rows), static_cast<int>(view.segments.longest),
          view.width() / 8};
}

inline Grid window_grid(const AttentionView& view, std::size_t shared_bytes) {
  return {view.segments.count, view.heads / window_warps, shared_bytes, 32 * window_warps};
}

inline void attend_in_windows(Context& context, AttentionView view, Values y) {
  context.launch(window_attention_kernel, window_grid(view, sizeof(WindowShared)), windows_of(view),
                 static_cast<const Wide*>(view.qkv.data), static_cast<Wide*>(y.data));
}

inline void attend_in_windows_backward(Context& context, const AttentionView& view, Values dy, Values dqkv) {
  context.launch(window_attention_backward_kernel, window_grid(view, sizeof(WindowBackwardShared)),
                 windows_of(view), static_cast<const Wide*>(view.qkv.data), static_cast<const Wide*>(dy.data),
                 static_cast<Wide*>(dqkv.data));
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
