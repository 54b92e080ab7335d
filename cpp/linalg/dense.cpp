#include "linalg/dense.hpp"

#include <cstring>

#include "buffer.hpp"
#include "dispatch.hpp"
#include "linalg/factor.hpp"
#include "parallel.hpp"

namespace exactvec {
namespace {

constexpr Index kRows = 96;   // of the tall matrix in one call of the kernel
constexpr Index kRun = 2048;  // numbers of each long vector that are in the cache together
constexpr Index kRowsInTask = 512;
constexpr Index kRunsInTask = 16;

// `count` numbers from `at` on, in `room` if they need widening.
template <typename Real>
const Real* run_of(LongVector<const Real> vector, Index at, Index count, Real* room) {
  if (vector.whole) return vector.whole + at;
  for (Index k = 0; k < count; ++k) {
    const std::uint32_t bits = std::uint32_t{vector.half[at + k]} << 16;
    float value;
    std::memcpy(&value, &bits, sizeof value);
    room[k] = value;
  }
  return room;
}

// To the nearest bfloat16.
template <typename Real>
void narrow(const Real* values, Index count, std::uint16_t* out) {
  for (Index k = 0; k < count; ++k) {
    const float value = float(values[k]);
    std::uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    out[k] = std::uint16_t((bits + 0x8000) >> 16);
  }
}

// Calls use(i, row) with each row of a·b.
template <typename Real, typename Use>
void for_product_rows(Matrix<const Real> a, Matrix<const Real> b, int threads, const Use& use) {
  const Factor<Real> factor(b);
  const Index room = std::min(kRows, a.rows) * factor.width;
  const Buffer<Real> scratch(threads * room);
  parallel_ranges(a.rows, kRows, threads, [&](Index begin, Index end, int thread) {
    Real* rows = scratch + thread * room;
    factor.apply(a.data + begin * a.columns, end - begin, rows);
    for (Index i = begin; i < end; ++i) use(i, rows + (i - begin) * factor.width);
  });
}

}  // namespace

template <typename Real>
void multiply(Matrix<const Real> a, Matrix<const Real> b, Real* out, int threads) {
  for_product_rows(a, b, threads, [&](Index i, const Real* row) {
    std::copy_n(row, b.columns, out + i * b.columns);
  });
}

template <typename Real>
void add_multiplied(const double* weights, Matrix<const Real> a, Matrix<const Real> b, Real* out,
                    int threads) {
  for_product_rows(a, b, threads, [&](Index i, const Real* row) {
    Real* to = out + i * b.columns;
    kernels<Real>().mix(1, to, weights ? Real(weights[i]) : 1, row, b.columns, to);
  });
}

template <typename Real>
void transposed_multiply(Matrix<const Real> a, const double* weights, Matrix<const Real> b,
                         Real* out, int threads) {
  // Tasks are bands of the result and, when there are too few of those, groups of rows too.
  constexpr Index kBand = 384, kTasks = 64;
  const Index width = padded_width<Real>(b.columns), bands = ceil_div(a.columns, kBand);
  const Index group = round_up(ceil_div(a.rows, ceil_div(kTasks, bands)), kRows);
  const Index groups = ceil_div(a.rows, group);
  const Buffer<Real> partial(groups * a.columns * width), scratch(threads * kRows * width, 0);

  parallel_for(groups * bands, threads, [&](Index task, int thread) {
    const Index first = task / bands * group, last = std::min(a.rows, first + group);
    const Index band = task % bands * kBand;
    Real* weighted = scratch + thread * kRows * width;
    for (Index row = first; row < last; row += kRows) {
      const Index rows = std::min(kRows, last - row);
      for (Index i = 0; i < rows; ++i) {
        const Real weight = weights ? Real(weights[row + i]) : 1;
        const Real* from = b.data + (row + i) * b.columns;
        for (Index j = 0; j < b.columns; ++j) weighted[i * width + j] = weight * from[j];
      }
      kernels<Real>().multiply({std::min(kBand, a.columns - band), rows, width,
                                a.data + row * a.columns + band, 1, a.columns, weighted, width,
                                partial + (task / bands * a.columns + band) * width, width,
                                row > first});
    }
  });
  parallel_ranges(a.columns, 8, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      for (Index j = 0; j < b.columns; ++j) {
        double sum = 0;
        for (Index g = 0; g < groups; ++g) sum += partial[(g * a.columns + i) * width + j];
        out[i * b.columns + j] = Real(sum);
      }
    }
  });
}

template <typename Real>
void row_dots(Matrix<const Real> a, const Real* b, double* out, int threads) {
  parallel_ranges(a.rows, kRowsInTask, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      out[i] = kernels<Real>().dot(a.data + i * a.columns, b + i * a.columns, a.columns);
    }
  });
}

template <typename Real>
void scale_rows(Matrix<Real> x, const double* factors, const Real* centre, int threads) {
  parallel_ranges(x.rows, kRowsInTask, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      Real* row = x.data + i * x.columns;
      const Real factor = Real(factors[i]);
      kernels<Real>().mix(factor, row, centre ? -factor : 0, centre ? centre : row, x.columns, row);
    }
  });
}

template <typename Real>
void add_outer(Matrix<Real> x, const double* left, const Real* right, int threads) {
  parallel_ranges(x.rows, kRowsInTask, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      Real* row = x.data + i * x.columns;
      kernels<Real>().mix(1, row, Real(left[i]), right, x.columns, row);
    }
  });
}

template <typename Real>
void dots(const LongVectors<Real>& left, const LongVectors<Real>& right, Index size, double* out,
          int threads) {
  constexpr Index kTask = kRun * kRunsInTask;
  const Index results = Index(left.size() * right.size());
  std::vector<double> partial(ceil_div(size, kTask) * results);
  parallel_ranges(size, kTask, threads, [&](Index begin, Index end, int) {
    for (Index at = begin; at < end; at += kRun) {
      double* sum = partial.data() + begin / kTask * results;
      const Index count = std::min(kRun, end - at);
      Real rooms[2][kRun];
      for (std::size_t q = 0; q < right.size(); ++q) {
        const Real* b = run_of(right[q], at, count, rooms[1]);
        for (std::size_t p = 0; p < left.size(); ++p) {
          sum[p * right.size() + q] +=
              kernels<Real>().dot(run_of(left[p], at, count, rooms[0]), b, count);
        }
      }
    }
  });
  std::fill_n(out, results, 0.0);
  for (Index at = 0; at < Index(partial.size()); ++at) out[at % results] += partial[at];
}

template <typename Real>
void combine(const std::vector<double>& factors, const LongVectors<Real>& terms, Index size,
             LongVector<Real> out, int threads) {
  parallel_ranges(size, kRun * kRunsInTask, threads, [&](Index begin, Index end, int) {
    for (Index at = begin; at < end; at += kRun) {
      const Index count = std::min(kRun, end - at);
      Real sum[kRun], room[kRun];
      std::fill_n(sum, count, Real(0));
      for (std::size_t p = 0; p < terms.size(); ++p) {
        Real* to = p + 1 == terms.size() && out.whole ? out.whole + at : sum;
        kernels<Real>().mix(1, sum, Real(factors[p]), run_of(terms[p], at, count, room), count, to);
      }
      if (!out.whole) narrow(sum, count, out.half + at);
    }
  });
}

#define EXACTVEC_INSTANTIATE(Real)                                                                 \
  template void multiply(Matrix<const Real>, Matrix<const Real>, Real*, int);                      \
  template void add_multiplied(const double*, Matrix<const Real>, Matrix<const Real>, Real*, int); \
  template void transposed_multiply(Matrix<const Real>, const double*, Matrix<const Real>, Real*,  \
                                    int);                                                          \
  template void row_dots(Matrix<const Real>, const Real*, double*, int);                           \
  template void scale_rows(Matrix<Real>, const double*, const Real*, int);                         \
  template void add_outer(Matrix<Real>, const double*, const Real*, int);                          \
  template void dots(const LongVectors<Real>&, const LongVectors<Real>&, Index, double*, int);     \
  template void combine(const std::vector<double>&, const LongVectors<Real>&, Index,               \
                        LongVector<Real>, int);
EXACTVEC_INSTANTIATE(float)
EXACTVEC_INSTANTIATE(double)

}  // namespace exactvec
