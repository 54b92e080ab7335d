#include "linalg/dense.hpp"

#include "buffer.hpp"
#include "dispatch.hpp"
#include "linalg/factor.hpp"
#include "parallel.hpp"

namespace exactvec {
namespace {

constexpr Index kRun = 2048;  // numbers of each long vector that are in the cache together
constexpr Index kRowsInTask = 512;
constexpr Index kRunsInTask = 16;

template <typename Real>
Numbers<Real> from(Numbers<Real> numbers, Index at) {
  if (numbers.half) return {nullptr, numbers.half + at};
  return {numbers.whole + at, nullptr};
}

}  // namespace

template <typename Real>
void multiply(Matrix<const Real> a, Matrix<const Real> b, Real* out, int threads) {
  for_product_rows(a, b, out, threads, [&](Index i, const Real* row) {
    std::copy_n(row, b.columns, out + i * b.columns);
  });
}

template <typename Real>
void add_multiplied(const double* weights, Matrix<const Real> a, Matrix<const Real> b, Real* out,
                    int threads) {
  for_product_rows(a, b, out, threads, [&](Index i, const Real* row) {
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
  const Index group = round_up(ceil_div(a.rows, ceil_div(kTasks, bands)), kBlockRows);
  const Index groups = ceil_div(a.rows, group);
  const Buffer<Real> partial(groups * a.columns * width), scratch(threads * kBlockRows * width, 0);

  parallel_for(groups * bands, threads, [&](Index task, int thread) {
    const Index first = task / bands * group, last = std::min(a.rows, first + group);
    const Index band = task % bands * kBand;
    Real* weighted = scratch + thread * kBlockRows * width;
    for (Index row = first; row < last; row += kBlockRows) {
      const Index rows = std::min(kBlockRows, last - row);
      for (Index i = 0; i < rows; ++i) {
        const Real* line = b.data + (row + i) * b.columns;
        kernels<Real>().mix(weights ? Real(weights[row + i]) : 1, line, 0, line, b.columns,
                            weighted + i * width);
      }
      Product<Real> product{std::min(kBand, a.columns - band),
                            rows,
                            width,
                            a.data + row * a.columns + band,
                            1,
                            a.columns,
                            weighted,
                            width,
                            partial + (task / bands * a.columns + band) * width,
                            width,
                            row > first};
      product.upcoming[0] = upcoming(b.data + (row + rows) * b.columns, rows * b.columns);
      if (bands == 1 && a.data != b.data) {
        product.upcoming[1] = upcoming(a.data + (row + rows) * a.columns, rows * a.columns);
      }
      kernels<Real>().multiply(product);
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
      out[i] = kernels<Real>().dot({a.data + i * a.columns, nullptr}, {b + i * a.columns, nullptr},
                                   a.columns);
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
      for (const auto& a : left) {
        for (const auto& b : right) *sum++ += kernels<Real>().dot(from(a, at), from(b, at), count);
      }
    }
  });
  std::fill_n(out, results, 0.0);
  for (Index at = 0; at < Index(partial.size()); ++at) out[at % results] += partial[at];
}

template <typename Real>
void combine(const std::vector<double>& factors, const LongVectors<Real>& terms, Index size,
             Numbers<Real> out, int threads) {
  const std::vector<Real> rounded(factors.begin(), factors.end());
  parallel_ranges(size, kRun * kRunsInTask, threads, [&](Index begin, Index end, int) {
    kernels<Real>().combine(rounded.data(), terms.data(), Index(terms.size()), begin, end, out);
  });
}

template <typename Real>
void scale_columns(Matrix<const Real> x, const Real* factors, Numbers<Real> out, int threads) {
  parallel_ranges(x.rows, kRowsInTask, threads, [&](Index begin, Index end, int) {
    const Index at = begin * x.columns;
    kernels<Real>().scale_columns({x.data + at, end - begin, x.columns}, factors, from(out, at));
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
                        Numbers<Real>, int);                                                       \
  template void scale_columns(Matrix<const Real>, const Real*, Numbers<Real>, int);
EXACTVEC_INSTANTIATE(float)
EXACTVEC_INSTANTIATE(double)

}  // namespace exactvec
