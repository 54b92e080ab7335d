// The single-threaded leaf loops, as a table of functions that is built once for each instruction
// set. Everything that calls them is built once, for the baseline.
#pragma once

#include "common.hpp"

namespace exactvec {

// Rows of W in one block of the tile loop: a whole number of register tiles for every vector width,
// and deep enough that the product over these rows spends its time on multiplications.
constexpr Index kBlockRows = 96;

// How far a logit may be above the level that is subtracted before it is exponentiated.
constexpr int kHeadroom = 30;
// Near the largest exponent whose power a float holds.
constexpr int kHighestExponent = 80;

// The widest row of a slice: few enough cache lines that many rows stay in the cache, and enough
// vectors to keep the multipliers busy. On BlogCatalog, half or twice this was slower.
constexpr int kSliceBytes = 128;

// A long sparse row is summed in runs of at most this many entries, which keeps its sum accurate.
constexpr Index kLongestRun = 512;

// Memory that the next call will need. It is fetched a little at a time while this one computes.
struct Upcoming {
  const void* first = nullptr;
  Index bytes = 0;
};

// out = a·b, or out += a·b. `a` may be read in any direction; `width` is a multiple of the lanes.
template <typename Real>
struct Product {
  Index rows, depth, width;
  const Real* a;
  Index a_row_stride, a_depth_stride;
  const Real* b;
  Index b_stride;
  Real* out;
  Index out_stride;
  bool add = false;
  const Real* row_offsets = nullptr;  // If given, added to every number in each row of out.
  Upcoming upcoming[2] = {};
};

// The `count` rows of a table that a sparse row names. The array goes on to `ahead` entries, and
// those after `count` are fetched for the next call.
struct Picks {
  const std::int32_t* rows;
  Index count, ahead;
};

// count_factor·counts_e − terms_e·rate_e, for some pairs of one row. The rate is the inner product
// of `by_row` with the two numbers that `by_column` has for the pair's column.
template <typename Real>
struct Residuals {
  Real count_factor;
  const Real *counts, *terms;
  double by_row[2];
  const double* by_column;
};

// A "block" is count × kBlockRows: one line for each context, one lane for each row of W. So a sum
// or a maximum over the contexts never crosses lanes. Arrays beside it have kBlockRows numbers.
template <typename Real>
struct Kernels {
  Index lanes;

  void (*multiply)(const Product<Real>& product);

  // peaks_i = max(peaks_i, max_j x_ji)
  void (*block_peaks)(const Real* block, Index count, Real* peaks);
  // The same; and where peaks_i rises, winners_i = first + the j that raised it.
  void (*block_winners)(const Real* block, Index count, Index first, Real* peaks, Real* winners);
  // x_ji = exp(x_ji - levels_i), or some number over exp(kHeadroom) if that is; sums_i += Σ_j x_ji
  void (*block_exponentiate)(Real* block, Index count, const Real* levels, double* sums);
  // sums_i += Σ_j noise_j softplus(x_ji); x_ji = factors_i noise_j sigmoid(x_ji)
  void (*block_softplus)(Real* block, Index count, const Real* noise, const Real* factors,
                         double* sums);

  // out_e = near[i] · table[j], for each entry e = (i, j) of the pattern
  void (*gather_dots)(SparseRows<Real> pattern, const Real* near, Table<Real> table, Real* out);
  // As gather_sum, with the residuals for factors.
  void (*gather_residuals)(Residuals<Real> residuals, Picks picks, Table<Real> table, Real* out);
  // out += Σ_e factors_e table[picks_e]
  void (*gather_sum)(const Real* factors, Picks picks, Table<Real> table, Real* out);
  // table[picks_e] += factors_e row
  void (*scatter_add)(const Real* factors, Picks picks, const Real* row, Matrix<Real> table);
  // out = matrix·x + factor·addend, where a row of x is whole vectors, up to kSliceBytes.
  void (*slice_product)(SparseRows<Real> matrix, Matrix<const Real> x, Real factor,
                        const Real* addend, Real* out);

  double (*dot)(Numbers<const Real> a, Numbers<const Real> b, Index count);
  // out = Σ_p factors_p terms_p, from place `begin` to `end`; out may be one of the terms.
  void (*combine)(const Real* factors, const Numbers<const Real>* terms, Index count, Index begin,
                  Index end, Numbers<Real> out);
  // out_ik = x_ik factors_k
  void (*scale_columns)(Matrix<const Real> x, const Real* factors, Numbers<Real> out);
  // out_i = matrix_i · x
  void (*matrix_vector)(Matrix<const Real> matrix, const Real* x, Real* out);
  // out_ki = x_ik, where rows of the two are these strides apart.
  void (*transpose)(Matrix<const Real> x, Index x_stride, Real* out, Index out_stride);
  // out = a_factor a + b_factor b; out may be a or b.
  void (*mix)(Real a_factor, const Real* a, Real b_factor, const Real* b, Index count, Real* out);
  // x_e = exp(x_e); returns whether every x_e was under kHighestExponent, as that needs.
  bool (*exponentiate)(Real* x, Index count);
};

constexpr int kShortWindow = 10;
// In levels: far above a walk's rounding error, and small enough that few pairs fall within it.
constexpr double kNearTie = 1.0 / 2048;

// A corpus and a short window, as counting/window_counter.hpp describes them.
struct Walks {
  const std::int32_t* ids;
  const float* gains;
  const double* survival;
  std::uint32_t last_id;  // Its survival is that of all later ids too.
  const double* profile;  // Padded to kShortWindow.
  Index width, reach;
  double least_level, counts_per_level;
  // The level between two places, where the factor is near a tie.
  double (*exact_level)(const void* counter, Index, Index);
  const void* counter;
};

struct KernelSet {
  Kernels<float> single;
  Kernels<double> twice;
  // Walks from as many centres as there are lanes of doubles, by a step of 1 or −1. None may be
  // within reach of the corpus's ends. Writes up to lanes × reach pairs, and returns how many.
  Index (*walk)(const Walks& walks, const std::int32_t* centres, int step, std::int32_t* columns,
                std::uint64_t* amounts);
  // Runs independent multiply-adds in registers, and returns how many flops that was.
  double (*peak_loop)(Index rounds);
};

}  // namespace exactvec
