#include "objective/entries.hpp"

#include <optional>

#include "bindings/sparse_arrays.hpp"

namespace exactvec::bindings {
namespace {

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
  const double* by_column = vector_of<const double>(column_factors, "column factors");
  return with_real_rows(arrays, column_factors.size(), threads, [&](auto real, auto source) {
    const double* by_row = vector_of<const double>(row_factors, "row factors", source.rows);
    return derived<decltype(real)>(source.rows, allocate, [&](const auto& out) {
      positive_logs(source, by_row, by_column, out, threads);
    });
  });
}

py::tuple bound_heavy_entries(const SparseArrays& arrays, const py::array& own,
                              const py::array& row_floors, const py::array& column_floors,
                              const py::function& allocate, int threads) {
  const Index columns = column_floors.size();
  const double* by_column = vector_of<const double>(column_floors, "column floors");
  return with_real_rows(arrays, columns, threads, [&](auto real, auto source) {
    const auto* owned = indices_of(own, "own", source.rows, -1, columns);
    const double* by_row = vector_of<const double>(row_floors, "row floors", source.rows);
    return derived<decltype(real)>(source.rows, allocate, [&](const auto& out) {
      heavy_entries(source, owned, by_row, by_column, out, threads);
    });
  });
}

py::tuple bound_transpose(const SparseArrays& arrays, Index columns, const py::function& allocate,
                          int threads) {
  check_columns(columns);
  return with_real_rows(arrays, columns, threads, [&](auto real, auto source) {
    return derived<decltype(real)>(
        columns, allocate, [&](const auto& out) { transpose(source, columns, out, threads); });
  });
}

}  // namespace

void bind_entries(py::module_& module) {
  module.def("reweigh", &bound_reweigh);
  module.def("heavy_entries", &bound_heavy_entries);
  module.def("transpose", &bound_transpose);
  module.def("positive_logs", &bound_positive_logs);
}

}  // namespace exactvec::bindings
