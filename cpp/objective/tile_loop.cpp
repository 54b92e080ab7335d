#include "objective/tile_loop.hpp"

#include <numeric>
#include <vector>

#include "buffer.hpp"
#include "dispatch.hpp"

namespace exactvec {
namespace {

// A panel gives each thread this much to do between barriers, in bytes of logits.
constexpr Index kPanelBytesPerThread = 4 << 20;
constexpr Index kMostBlocksPerThread = 16;
constexpr Index kTasksPerThread = 16;

template <typename Real>
Upcoming upcoming(const Real* first, Index count) {
  return {first, count * Index(sizeof(Real))};
}

template <typename Real>
class Panel {
 public:
  Panel(Matrix<const Real> words, Anchors<Real> anchors, bool wants_gradient, int threads)
      : words_(words),
        anchors_(anchors),
        dim_(words.columns),
        count_(anchors.vectors.rows),
        // Rows a power of two apart would crowd into a few sets of the cache.
        stride_(dim_ % 32 == 0 ? dim_ + 4 : dim_),
        // A column of ones beside W makes the bias's gradient part of the last product.
        width_(round_up(dim_ + (anchors.bias ? 1 : 0), kernels<Real>().lanes)),
        blocks_(block_count(threads)),
        logits_(blocks_ * count_ * kBlockRows),
        transposed_(2 * blocks_ * dim_ * kBlockRows),
        factors_(blocks_ * kBlockRows),
        padded_(wants_gradient ? blocks_ * kBlockRows * width_ : 0),
        anchor_sums_(wants_gradient ? count_ * width_ : 0),
        spaced_anchors_(stride_ > dim_ ? count_ * stride_ : 0) {
    if (stride_ == dim_) return;
    parallel_ranges(count_, 1024, threads, [&](Index begin, Index end, int) {
      for (Index j = begin; j < end; ++j) {
        std::copy_n(anchors.vectors.data + j * dim_, dim_, spaced_anchors_ + j * stride_);
      }
    });
    anchors_.vectors = {spaced_anchors_.data(), count_, stride_};
  }

  Index blocks() const { return blocks_; }

  Block<Real> block(Index slot, Index first_row) {
    const Index rows = std::min(kBlockRows, words_.rows - first_row);
    Real* words = transposed_ + 2 * slot * dim_ * kBlockRows;
    if (rows < kBlockRows) std::fill_n(words, dim_ * kBlockRows, Real(0));
    for (Index i = 0; i < rows; ++i) {
      const Real* word = words_.data + (first_row + i) * dim_;
      for (Index k = 0; k < dim_; ++k) words[k * kBlockRows + i] = word[k];
    }
    Real* factors = factors_ + slot * kBlockRows;
    std::fill_n(factors, kBlockRows, Real(1));
    return {logits(slot, 0), words, factors, first_row, rows, anchors_, dim_};
  }

  // gradient(W)ᵀ = Aᵀ·G. The rows' factors go on the result here, and on W for the last product.
  void write_word_gradient(Index slot, const Block<Real>& block, Real* gradient) {
    Real* sums = transposed_ + (2 * slot + 1) * dim_ * kBlockRows;
    for (Index j = 0; j < count_; j += kChunk) {
      const Index count = std::min(kChunk, count_ - j), next = std::min(kChunk, count_ - j - count);
      kernels<Real>().multiply({dim_,
                                count,
                                kBlockRows,
                                anchor(j),
                                1,
                                stride_,
                                logits(slot, j),
                                kBlockRows,
                                sums,
                                kBlockRows,
                                j > 0,
                                nullptr,
                                {upcoming(anchor(j + count), next * stride_),
                                 upcoming(logits(slot, j + count), next * kBlockRows)}});
    }
    for (Index i = 0; i < block.rows; ++i) {
      const Index at = (block.first_row + i) * dim_;
      const Real factor = block.factors[i];
      Real* padded = padded_ + (slot * kBlockRows + i) * width_;
      for (Index k = 0; k < dim_; ++k) gradient[at + k] = factor * sums[k * kBlockRows + i];
      for (Index k = 0; k < dim_; ++k) padded[k] = factor * words_.data[at + k];
      std::fill(padded + dim_, padded + width_, factor);
    }
  }

  // gradient(A) += G·W, for the anchors from `begin` to `end`
  void add_anchor_gradient(Index first_row, Index slots, Index begin, Index end) {
    for (Index j = begin; j < end; j += kChunk) {
      const Index count = std::min(kChunk, end - j), next = std::min(kChunk, end - j - count);
      for (Index slot = 0; slot < slots; ++slot) {
        const Index row = first_row + slot * kBlockRows;
        const bool last = slot + 1 == slots;
        kernels<Real>().multiply(
            {count,
             std::min(kBlockRows, words_.rows - row),
             width_,
             logits(slot, j),
             kBlockRows,
             1,
             padded_ + slot * kBlockRows * width_,
             width_,
             anchor_sums_ + j * width_,
             width_,
             row > 0,
             nullptr,
             {last ? upcoming(logits(0, j + count), next * kBlockRows)
                   : upcoming(logits(slot + 1, j), count * kBlockRows),
              upcoming(anchor_sums_ + (j + count) * width_, last ? next * width_ : 0)}});
      }
    }
  }

  void write_anchor_gradient(Index begin, Index end, Gradients<Real> gradients) const {
    for (Index j = begin; j < end; ++j) {
      std::copy_n(anchor_sums_ + j * width_, dim_, gradients.anchors + j * dim_);
      if (gradients.bias) gradients.bias[j] = anchor_sums_[j * width_ + dim_];
    }
  }

 private:
  Index block_count(int threads) const {
    const Index fit = kPanelBytesPerThread / (count_ * kBlockRows * Index(sizeof(Real)));
    const Index wanted = threads * std::clamp<Index>(fit, 1, kMostBlocksPerThread);
    return std::min(wanted, ceil_div(words_.rows, kBlockRows));
  }
  const Real* anchor(Index j) const { return anchors_.vectors.data + j * stride_; }
  Real* logits(Index slot, Index j) const { return logits_ + (slot * count_ + j) * kBlockRows; }

  const Matrix<const Real> words_;
  Anchors<Real> anchors_;
  const Index dim_, count_, stride_, width_, blocks_;
  Buffer<Real> logits_, transposed_, factors_, padded_, anchor_sums_, spaced_anchors_;
};

}  // namespace

template <typename Real>
double tile_loop(Matrix<const Real> words, Anchors<Real> anchors, const Link<Real>& link,
                 Gradients<Real> gradients, int threads, const Poll& poll) {
  Panel<Real> panel(words, anchors, gradients.words, threads);
  std::vector<double> values(ceil_div(words.rows, kBlockRows));
  const Index all_blocks = Index(values.size());

  const Index anchors_in_task =
      round_up(ceil_div(anchors.vectors.rows, kTasksPerThread * threads), kChunk);

  for (Index first = 0; first < all_blocks; first += panel.blocks()) {
    const Index slots = std::min(panel.blocks(), all_blocks - first);
    parallel_for(slots, threads, [&](Index slot, int) {
      const Block<Real> block = panel.block(slot, (first + slot) * kBlockRows);
      values[first + slot] = link(block);
      if (gradients.words) panel.write_word_gradient(slot, block, gradients.words);
    });
    if (gradients.words) {
      parallel_ranges(anchors.vectors.rows, anchors_in_task, threads,
                      [&](Index begin, Index end, int) {
                        panel.add_anchor_gradient(first * kBlockRows, slots, begin, end);
                        if (first + slots == all_blocks)
                          panel.write_anchor_gradient(begin, end, gradients);
                      });
    }
    poll();
  }
  return std::accumulate(values.begin(), values.end(), 0.0);
}

template double tile_loop(Matrix<const float>, Anchors<float>, const Link<float>&, Gradients<float>,
                          int, const Poll&);
template double tile_loop(Matrix<const double>, Anchors<double>, const Link<double>&,
                          Gradients<double>, int, const Poll&);

}  // namespace exactvec
