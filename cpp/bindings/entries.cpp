#include "objective/entries.hpp"

#include <optional>

#include "bindings/sparse_arrays.hpp"

namespace exactvec::bindings {
namespace {

// Calls body(rows) with a view of float or double entries.
template <typename Body>
py::tuple with_real_rows(const SparseArrays& arrays, Index columns, int threads, const Body& body) {
  check_threads(threads);
  return with_real_type(std::get<2>(arrays), [&](auto real) {
    return body(real, sparse_rows_of<decltype(real)>(arrays, kAnySize, columns, threads));
  });
}

py::tuple bound_reweigh(const SparseArrays& arrays, Index columns, const py::array& row_scales,
                        double power, const py::dtype& dtype, const py::function& allocate,
                        int threads) {
  check_threads(threads);
  const double* scales = vector_of<const double>(row_scales, "row scales");
  return with_value_type(arrays, [&](auto value) {
    const auto source =
        sparse_rows_of<decltype(value)>(arrays, row_scales.size(), columns, threads);
    return with_real_type(py::array(dtype, 0), [&](auto real) {
      return derived<decltype(real)>(source.rows, allocate, [&](const auto& out) {
        reweigh(source, scales, power, out, threads);
      });
    });
  });
}

py::tuple bound_positive_logs(const SparseArrays& arrays, const py::array& row_factors,
                              const py::array& column_factors, const py::function& allocate,
                              int threads) {
  const double* of_columns = vector_of<const double>(column_factors, "column factors");
  return with_real_rows(arrays, column_factors.size(), threads, [&](auto real, auto source) {
    const double* of_rows = vector_of<const double>(row_factors, "row factors", source.rows);
    return derived<decltype(real)>(source.rows, allocate, [&](const auto& out) {
      positive_logs(source, of_rows, of_columns, out, threads);
    });
  });
}

}  // namespace

void bind_entries(py::module_& module) {
  module.def("reweigh", &bound_reweigh);
  module.def("positive_logs", &bound_positive_logs);
}

}  // namespace exactvec::bindings
