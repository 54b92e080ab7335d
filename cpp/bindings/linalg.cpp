#include <optional>

#include "bindings/sparse_arrays.hpp"
#include "linalg/dense.hpp"
#include "linalg/eigen.hpp"
#include "linalg/nearest.hpp"
#include "linalg/polynomial.hpp"
#include "linalg/search.hpp"
#include "linalg/sparse.hpp"

namespace exactvec::bindings {
namespace {

// Makes a rows × columns array and calls fill(data) without the GIL.
template <typename T, typename Fill>
py::array new_matrix(Index rows, Index columns, const Fill& fill) {
  py::array_t<T> out({rows, columns});
  T* data = out.mutable_data();
  {
    py::gil_scoped_release released;
    fill(data);
  }
  return out;
}

py::array bound_multiply(const py::array& a, const py::array& b, int threads) {
  check_threads(threads);
  return with_real_type(a, [&](auto real) {
    using Real = decltype(real);
    const auto left = matrix_of<const Real>(a, "a");
    const auto right = filled_matrix_of<const Real>(b, "b", left.columns);
    return new_matrix<Real>(left.rows, right.columns,
                            [&](Real* out) { multiply(left, right, out, threads); });
  });
}

void bound_add_multiplied(const py::array& out, const Optional& weights, const py::array& a,
                          const py::array& b, int threads) {
  check_threads(threads);
  with_real_type(a, [&](auto real) {
    using Real = decltype(real);
    const auto left = matrix_of<const Real>(a, "a");
    const auto right = filled_matrix_of<const Real>(b, "b", left.columns);
    const double* by = weights ? vector_of<const double>(*weights, "weights", left.rows) : nullptr;
    Real* to = matrix_of<Real>(out, "out", left.rows, right.columns).data;
    py::gil_scoped_release released;
    add_multiplied(by, left, right, to, threads);
  });
}

py::array bound_transposed_multiply(const py::array& a, const std::optional<py::array>& weights,
                                    const py::array& b, int threads) {
  check_threads(threads);
  return with_real_type(a, [&](auto real) {
    using Real = decltype(real);
    const auto left = filled_matrix_of<const Real>(a, "a");
    const auto right = filled_matrix_of<const Real>(b, "b", left.rows);
    const double* between =
        weights ? vector_of<const double>(*weights, "weights", left.rows) : nullptr;
    return new_matrix<Real>(left.columns, right.columns, [&](Real* out) {
      transposed_multiply(left, between, right, out, threads);
    });
  });
}

py::array bound_row_dots(const py::array& a, const py::array& b, int threads) {
  check_threads(threads);
  return with_real_type(a, [&](auto real) {
    using Real = decltype(real);
    const auto left = matrix_of<const Real>(a, "a");
    const Real* right = matrix_of<const Real>(b, "b", left.rows, left.columns).data;
    const auto fill = [&](double* out) { row_dots(left, right, out, threads); };
    return new_matrix<double>(left.rows, 1, fill).reshape({left.rows});
  });
}

void bound_scale_rows(const py::array& x, const py::array& factors,
                      const std::optional<py::array>& centre, int threads) {
  check_threads(threads);
  with_real_type(x, [&](auto real) {
    using Real = decltype(real);
    const auto rows = matrix_of<Real>(x, "x");
    const double* by = vector_of<const double>(factors, "factors", rows.rows);
    const Real* about = centre ? vector_of<const Real>(*centre, "centre", rows.columns) : nullptr;
    py::gil_scoped_release released;
    scale_rows(rows, by, about, threads);
  });
}

void bound_add_outer(const py::array& x, const py::array& left, const py::array& right,
                     int threads) {
  check_threads(threads);
  with_real_type(x, [&](auto real) {
    using Real = decltype(real);
    const auto rows = matrix_of<Real>(x, "x");
    const double* by_row = vector_of<const double>(left, "left", rows.rows);
    const Real* by_column = vector_of<const Real>(right, "right", rows.columns);
    py::gil_scoped_release released;
    add_outer(rows, by_row, by_column, threads);
  });
}

void bound_scale_columns(const py::array& x, const py::array& factors, const py::array& out,
                         int threads) {
  check_threads(threads);
  with_real_type(x, [&](auto real) {
    using Real = decltype(real);
    const auto rows = matrix_of<const Real>(x, "x");
    const Real* by = vector_of<const Real>(factors, "factors", rows.columns);
    const auto to = numbers_of<Real>(out, "out", 2);
    require(out.shape(0) == rows.rows && out.shape(1) == rows.columns, "out has the wrong shape");
    py::gil_scoped_release released;
    scale_columns(rows, by, to, threads);
  });
}

template <typename Real>
LongVectors<Real> vectors_of(const std::vector<py::array>& arrays, Index size) {
  LongVectors<Real> vectors;
  for (const py::array& array : arrays) {
    vectors.push_back(numbers_of<const Real>(array, "term", 1));
    require(array.size() == size, "term has the wrong length");
  }
  return vectors;
}

py::array bound_dots(const std::vector<py::array>& left, const std::vector<py::array>& right,
                     int threads) {
  check_threads(threads);
  require(!right.empty(), "there is nothing to multiply by");
  return with_widened_type(right[0], [&](auto real) {
    using Real = decltype(real);
    const Index size = right[0].size();
    const auto a = vectors_of<Real>(left, size), b = vectors_of<Real>(right, size);
    return new_matrix<double>(a.size(), b.size(),
                              [&](double* out) { dots<Real>(a, b, size, out, threads); });
  });
}

void bound_combine(const std::vector<double>& factors, const std::vector<py::array>& terms,
                   const py::array& out, int threads) {
  check_threads(threads);
  require(!terms.empty() && terms.size() == factors.size(), "each term needs one factor");
  with_widened_type(out, [&](auto real) {
    using Real = decltype(real);
    const auto to = numbers_of<Real>(out, "out", 1);
    const Index size = out.size();
    const auto vectors = vectors_of<Real>(terms, size);
    py::gil_scoped_release released;
    combine<Real>(factors, vectors, size, to, threads);
  });
}

py::tuple bound_symmetric_eigen(const py::array& array) {
  const auto matrix = filled_matrix_of<const double>(array, "matrix");
  require(matrix.rows == matrix.columns, "matrix is not square");
  py::array_t<double> values(matrix.rows);
  double* data = values.mutable_data();
  const py::array vectors = new_matrix<double>(
      matrix.rows, matrix.rows, [&](double* out) { symmetric_eigen(matrix, data, out); });
  return py::make_tuple(values, vectors);
}

py::array bound_sparse_product(const SparseArrays& arrays, const py::array& x, int threads) {
  check_threads(threads);
  return with_value_type(arrays, [&](auto value) {
    return with_widened_type(x, [&](auto real) {
      using Real = decltype(real);
      const auto dense = table_of<Real>(x, "x");
      const auto matrix = sparse_rows_of<decltype(value)>(arrays, kAnySize, dense.rows, threads);
      return new_matrix<Real>(matrix.rows, dense.columns, [&](Real* out) {
        sparse_product<Real>(matrix, dense, out, threads);
      });
    });
  });
}

py::array bound_polynomial_product(const SparseArrays& arrays,
                                   const std::vector<double>& coefficients, const py::array& x,
                                   int threads) {
  check_threads(threads);
  require(!coefficients.empty(), "a polynomial needs a coefficient");
  return with_real_type(x, [&](auto real) {
    using Real = decltype(real);
    const auto dense = filled_matrix_of<const Real>(x, "x");
    const auto matrix = sparse_rows_of<Real>(arrays, dense.rows, dense.rows, threads);
    return new_matrix<Real>(dense.rows, dense.columns, [&](Real* out) {
      polynomial_product(matrix, coefficients, dense, out, threads);
    });
  });
}

void bound_add_transposed_product(const py::array& out, const SparseArrays& arrays,
                                  const py::array& x, int threads) {
  check_threads(threads);
  with_value_type(arrays, [&](auto value) {
    with_real_type(x, [&](auto real) {
      using Real = decltype(real);
      const auto dense = filled_matrix_of<const Real>(x, "x");
      const auto to = matrix_of<Real>(out, "out", kAnySize, dense.columns);
      const auto matrix = sparse_rows_of<decltype(value)>(arrays, dense.rows, to.rows, threads);
      py::gil_scoped_release released;
      add_transposed_product<Real>(matrix, dense, to, threads);
    });
  });
}

py::array bound_search_lists(const py::array& queries, const py::array& points,
                             const SparseArrays& lists, const py::array& probes, Index count,
                             int threads) {
  check_threads(threads);
  require(count > 0 && count <= kBlockRows, "count is out of range");
  return with_real_type(queries, [&](auto real) {
    using Real = decltype(real);
    const auto asked = filled_matrix_of<const Real>(queries, "queries");
    const auto among = filled_matrix_of<const Real>(points, "points", kAnySize, asked.columns);
    const InvertedFile<Real> file{among,
                                  sparse_rows_of<Real>(lists, kAnySize, among.rows, threads)};
    require(file.lists.rows + file.lists.indptr[file.lists.rows] / kBlockRows <= 1 << 24,
            "too many points for a float to number");
    const auto probed = index_rows_of(probes, "probes", asked.rows, file.lists.rows);
    return new_matrix<std::int32_t>(asked.rows, count, [&](std::int32_t* out) {
      search_lists(asked, file, probed, {out, asked.rows, count}, threads, check_signals);
    });
  });
}

py::array bound_top_entries(const py::array& scores, Index count) {
  const double* values = vector_of<const double>(scores, "scores");
  check_columns(scores.size());
  require(count > 0 && count <= scores.size(), "count is out of range");
  Top<double> top(count);
  for (Index at = 0, size = scores.size(); at < size; ++at) top.offer(values[at], at);
  py::array_t<std::int32_t> found(count);
  top.write(found.mutable_data(), std::vector<double>(count).data());
  return found;
}

py::tuple bound_nearest(const py::array& queries, const py::array& points, const py::array& is_zero,
                        const py::array& excluded, Index count, int threads) {
  check_threads(threads);
  return with_real_type(points, [&](auto real) -> py::tuple {
    using Real = decltype(real);
    const auto among = filled_matrix_of<const Real>(points, "points");
    const auto asked = matrix_of<const Real>(queries, "queries", kAnySize, among.columns);
    check_columns(among.rows);
    require(count > 0 && count <= among.rows, "count is out of range");
    const NearestSearch<Real> search{asked, among,
                                     vector_of<const bool>(is_zero, "is_zero", among.rows),
                                     index_rows_of(excluded, "excluded", asked.rows, among.rows)};
    py::array_t<Real> cosines({asked.rows, count});
    Real* scores = cosines.mutable_data();
    const py::array found = new_matrix<std::int32_t>(asked.rows, count, [&](std::int32_t* out) {
      search.run({out, asked.rows, count}, scores, threads, check_signals);
    });
    return py::make_tuple(found, cosines);
  });
}

}  // namespace

void bind_linalg(py::module_& module) {
  module.def("multiply", &bound_multiply);
  module.def("transposed_multiply", &bound_transposed_multiply);
  module.def("add_multiplied", &bound_add_multiplied);
  module.def("search_lists", &bound_search_lists);
  module.def("top_entries", &bound_top_entries);
  module.def("nearest", &bound_nearest);
  module.def("row_dots", &bound_row_dots);
  module.def("scale_rows", &bound_scale_rows);
  module.def("scale_columns", &bound_scale_columns);
  module.def("add_outer", &bound_add_outer);
  module.def("dots", &bound_dots);
  module.def("combine", &bound_combine);
  module.def("symmetric_eigen", &bound_symmetric_eigen);
  module.def("sparse_product", &bound_sparse_product);
  module.def("polynomial_product", &bound_polynomial_product);
  module.def("add_transposed_product", &bound_add_transposed_product);
}

}  // namespace exactvec::bindings
