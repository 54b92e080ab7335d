#include "objective/tile_loop.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "dispatch.hpp"

namespace exactvec {
namespace {

// A panel gives each thread this much to do between barriers, in bytes that the second step reads.
constexpr Index kPanelBytesPerThread = 4 << 20;
constexpr Index kMostBlocksPerThread = 16;
constexpr Index kTasksPerThread = 16;

template <typename Real>
class Panel {
 public:
  Panel(Matrix<const Real> words, Anchors<Real> anchors, bool wants_gradient, Index shard_blocks,
        int threads)
      : words_(words),
        anchors_(anchors),
        dim_(words.columns),
        count_(anchors.vectors.rows),
        // Rows a power of two apart would crowd into a few sets of the cache.
        stride_(dim_ % 32 == 0 ? dim_ + 4 : dim_),
        // A column of ones beside W makes the bias's gradient part of the last product.
        width_(wants_gradient ? round_up(dim_ + (anchors.bias ? 1 : 0), kernels<Real>().lanes) : 0),
        shares_logits_(2 * width_ > kBlockRows),
        blocks_(block_count(threads)),
        slots_(std::min(2 * blocks_, ceil_div(words.rows, kBlockRows))),
        shard_blocks_(shard_blocks),
        threads_(threads),
        logits_by_slot_(shares_logits_ || slots_ <= threads),
        logits_((logits_by_slot_ ? slots_ : threads) * count_ * kBlockRows),
        transposed_(2 * threads * dim_ * kBlockRows),
        factors_(threads * kBlockRows),
        scaled_words_(slots_ * kBlockRows * width_),
        parts_(shares_logits_ ? 0 : slots_ * count_ * width_),
        anchor_sums_(count_ * width_),
        earlier_shards_(words.rows > shard_blocks * kBlockRows ? count_ * width_ : 0),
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

  Block<Real> block(Index number, int thread) {
    const Index first_row = number * kBlockRows, slot = number % slots_;
    const Index rows = std::min(kBlockRows, words_.rows - first_row);
    Real* words = transposed_ + 2 * thread * dim_ * kBlockRows;
    if (rows < kBlockRows) std::fill_n(words, dim_ * kBlockRows, Real(0));
    kernels<Real>().transpose({words_.data + first_row * dim_, rows, dim_}, dim_, words,
                              kBlockRows);
    Real* factors = factors_ + thread * kBlockRows;
    std::fill_n(factors, kBlockRows, Real(1));
    return {logits(logits_by_slot_ ? slot : thread, 0),
            words,
            factors,
            words + dim_ * kBlockRows,
            first_row,
            rows,
            anchors_,
            dim_};
  }

  // gradient(W)ᵀ = Aᵀ·G. The rows' factors go on the result here, and on W for the last product.
  void write_word_gradient(const Block<Real>& block, Real* gradient) {
    const Index first = block.first_row * dim_, slot = block.first_row / kBlockRows % slots_;
    for (Index i = 0; i < block.rows; ++i) {
      const Real *word = words_.data + first + i * dim_, factor = block.factors[i];
      Real* scaled = scaled_words_ + (slot * kBlockRows + i) * width_;
      kernels<Real>().mix(factor, word, 0, word, dim_, scaled);
      std::fill(scaled + dim_, scaled + width_, factor);
    }
    Real* sums = block.spread_pull;
    const Index plain = count_ - anchors_.end_with_spread * dim_;
    for (Index j = 0; j < count_; j += kChunk) {
      const Index count = std::min(kChunk, count_ - j), next = std::min(kChunk, count_ - j - count);
      const Real* g = block.logits + j * kBlockRows;
      Product<Real> product{dim_,
                            std::min(count, plain - j),
                            kBlockRows,
                            anchor(j),
                            1,
                            stride_,
                            g,
                            kBlockRows,
                            sums,
                            kBlockRows,
                            j > 0 || plain < count_};
      product.upcoming[0] = upcoming(anchor(j + count), next * stride_);
      product.upcoming[1] = upcoming(g + count * kBlockRows, next * kBlockRows);
      if (j == 0) {  // This block's rows of the gradient, and the W that this thread may get next.
        const Index ahead = std::min(block.first_row + threads_ * kBlockRows, words_.rows);
        product.upcoming[0] = upcoming(gradient + first, block.rows * dim_);
        product.upcoming[1] = upcoming(words_.data + ahead * dim_, block.rows * dim_);
      }
      if (j < plain) kernels<Real>().multiply(product);
      if (shares_logits_) continue;
      product = anchor_product(slot, block.rows, g, count, part(slot, j));
      product.upcoming[0] = upcoming(part(slot, j + count), next * width_);
      kernels<Real>().multiply(product);
    }
    kernels<Real>().scale_columns({sums, dim_, kBlockRows}, block.factors, {sums, nullptr});
    kernels<Real>().transpose({sums, dim_, block.rows}, kBlockRows, gradient + first, dim_);
  }

  // gradient(A) += G·W, for the blocks from `first` to `last` and the anchors from `begin` to `end`
  void add_anchor_gradient(Index first, Index last, Index begin, Index end) {
    Real* sums = anchor_sum(begin);
    const Index size = (end - begin) * width_;
    for (Index from = first, to; from < last; from = to) {
      to = std::min(last, round_up(from + 1, shard_blocks_));
      if (from % shard_blocks_ == 0) std::fill_n(sums, size, Real(0));
      if (shares_logits_) add_products(from, to, begin, end);
      for (Index number = from; number < to && !shares_logits_; ++number) {
        kernels<Real>().mix(1, sums, 1, part(number % slots_, begin), size, sums);
      }
      const bool is_last = to * kBlockRows >= words_.rows, is_first = from < shard_blocks_;
      if (is_last ? is_first : to % shard_blocks_ != 0) continue;
      Real* earlier = earlier_shards_ + begin * width_;
      if (is_first) std::fill_n(earlier, size, Real(0));
      kernels<Real>().mix(1, earlier, 1, sums, size, is_last ? sums : earlier);
    }
  }

  void write_anchor_gradient(Index begin, Index end, Gradients<Real> gradients) const {
    for (Index j = begin; j < end; ++j) {
      std::copy_n(anchor_sum(j), dim_, gradients.anchors + j * dim_);
      if (gradients.bias) gradients.bias[j] = anchor_sum(j)[dim_];
    }
  }

 private:
  void add_products(Index first, Index last, Index begin, Index end) {
    for (Index j = begin; j < end; j += kChunk) {
      const Index count = std::min(kChunk, end - j), next = std::min(kChunk, end - j - count);
      for (Index number = first; number < last; ++number) {
        const Index rows = std::min(kBlockRows, words_.rows - number * kBlockRows);
        const Index slot = number % slots_;
        Product<Real> product = anchor_product(slot, rows, logits(slot, j), count, anchor_sum(j));
        product.add = true;
        if (number + 1 < last) {
          product.upcoming[0] = upcoming(logits(slot + 1, j), count * kBlockRows);
        } else {
          product.upcoming[0] = upcoming(logits(first % slots_, j + count), next * kBlockRows);
          product.upcoming[1] = upcoming(anchor_sum(j + count), next * width_);
        }
        kernels<Real>().multiply(product);
      }
    }
  }

  // out = G·W, over the rows of one block and `count` anchors
  Product<Real> anchor_product(Index slot, Index rows, const Real* g, Index count,
                               Real* out) const {
    const Real* words = scaled_words_ + slot * kBlockRows * width_;
    return {count, rows, width_, g, kBlockRows, 1, words, width_, out, width_};
  }

  Index block_count(int threads) const {
    const Index bytes = count_ * (shares_logits_ ? kBlockRows : width_) * Index(sizeof(Real));
    const Index fit = kPanelBytesPerThread / std::max<Index>(bytes, 1);
    const Index wanted = threads * std::clamp<Index>(fit, 1, kMostBlocksPerThread);
    return std::min(wanted, ceil_div(words_.rows, kBlockRows));
  }
  const Real* anchor(Index j) const { return anchors_.vectors.data + j * stride_; }
  Real* logits(Index slot, Index j) const { return logits_ + (slot * count_ + j) * kBlockRows; }
  Real* part(Index slot, Index j) const { return parts_ + (slot * count_ + j) * width_; }
  Real* anchor_sum(Index j) const { return anchor_sums_ + j * width_; }

  const Matrix<const Real> words_;
  Anchors<Real> anchors_;
  const Index dim_, count_, stride_, width_;
  const bool shares_logits_;    // Whether the second step reads G, or the blocks' parts.
  const Index blocks_, slots_;  // Blocks in one panel, and in the two that are held.
  const Index shard_blocks_, threads_;
  const bool logits_by_slot_;  // If not, each thread has one block of them.
  Buffer<Real> logits_, transposed_, factors_, scaled_words_, parts_, anchor_sums_, earlier_shards_,
      spaced_anchors_;
};

}  // namespace

template <typename Real>
double tile_loop(Matrix<const Real> words, Anchors<Real> anchors, const Link<Real>& link,
                 Gradients<Real> gradients, Index shard_blocks, int threads, const Poll& poll) {
  Panel<Real> panel(words, anchors, gradients.words, shard_blocks, threads);
  std::vector<double> values(ceil_div(words.rows, kBlockRows));
  const Index all_blocks = Index(values.size()), count = anchors.vectors.rows;
  const Index anchors_in_task = round_up(ceil_div(count, kTasksPerThread * threads), kChunk / 2);
  const Index anchor_tasks = gradients.words ? ceil_div(count, anchors_in_task) : 0;

  // The blocks from `done` to `made` await their second step, and those up to `next` their first.
  for (Index done = 0, made = 0; done < all_blocks;) {
    const Index next = std::min(all_blocks, made + panel.blocks());
    parallel_for(next - made + (made > done ? anchor_tasks : 0), threads,
                 [&](Index task, int thread) {
                   if (made + task < next) {
                     const Block<Real> block = panel.block(made + task, thread);
                     values[made + task] = link(block);
                     if (gradients.words) panel.write_word_gradient(block, gradients.words);
                     return;
                   }
                   const Index begin = (made + task - next) * anchors_in_task;
                   const Index end = std::min(count, begin + anchors_in_task);
                   panel.add_anchor_gradient(done, made, begin, end);
                   if (made == all_blocks) panel.write_anchor_gradient(begin, end, gradients);
                 });
    done = std::exchange(made, next);
    poll();
  }
  double total = 0;
  for (Index first = 0; first < all_blocks; first += shard_blocks) {
    const Index last = std::min(all_blocks, first + shard_blocks);
    total += std::accumulate(values.begin() + first, values.begin() + last, 0.0);
  }
  return total;
}

template double tile_loop(Matrix<const float>, Anchors<float>, const Link<float>&, Gradients<float>,
                          Index, int, const Poll&);
template double tile_loop(Matrix<const double>, Anchors<double>, const Link<double>&,
                          Gradients<double>, Index, int, const Poll&);

}  // namespace exactvec
