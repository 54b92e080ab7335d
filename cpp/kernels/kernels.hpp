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

// `count` pairs of a row and a column. The arrays go on to `ahead` pairs.
struct PairRun {
  const std::uint8_t* rows;
  const std::int32_t* columns;
  Index count, ahead;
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
  // sums_i += Σ_j shares_j softplus(x_ji); x_ji = factors_i shares_j sigmoid(x_ji)
  void (*block_softplus)(Real* block, Index count, const Real* shares, const Real* factors,
                         double* sums);

  // out_e = near[rows_e] · table[columns_e]
  void (*pair_dots)(const PairRun& run, Index dim, const Real* near, const Real* table, Real* out);
  // near_sums[rows_e] += factors_e table[columns_e], and table_sums[columns_e] += factors_e
  // near[rows_e]. Either may be null.
  void (*pair_pulls)(const PairRun& run, const Real* factors, Index dim, const Real* near,
                     const Real* table, Real* near_sums, Real* table_sums);
  // out += Σ_e factors_e table[columns_e]
  void (*gather_sum)(const Real* factors, const std::int32_t* columns, Index count,
                     Matrix<const Real> table, Real* out);
  // table[columns_e] += factors_e row
  void (*scatter_add)(const Real* factors, const std::int32_t* columns, Index count,
                      const Real* row, Matrix<Real> table);
  // out = matrix·x + factor·addend, where a row of x is whole vectors, up to kSliceBytes.
  void (*slice_product)(SparseRows<Real> matrix, Matrix<const Real> x, Real factor,
                        const Real* addend, Real* out);

  double (*dot)(const Real* a, const Real* b, Index count);
  // out = a_factor a + b_factor b; out may be a or b.
  void (*mix)(Real a_factor, const Real* a, Real b_factor, const Real* b, Index count, Real* out);
  // x_e = exp(x_e); returns whether every x_e was under kHighestExponent, as that needs.
  bool (*exponentiate)(Real* x, Index count);
};

struct KernelSet {
  Kernels<float> single;
  Kernels<double> twice;
  // Runs independent multiply-adds in registers, and returns how many flops that was.
  double (*peak_loop)(Index rounds);
};

}  // namespace exactvec
