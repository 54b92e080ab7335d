#include "objective/entries.hpp"

#include <optional>

#include "bindings/sparse_arrays.hpp"

namespace exactvec::bindings {
namespace {

// Calls derive(output) without the GIL, and returns the (starts, columns, values) that it made.
// allocate(size, dtype) is the Python function that provides the two long arrays.
template <typename Real, typename Derive>
py::tuple derived(Index rows, const py::function& allocate, const Derive& derive) {
  py::array_t<std::int64_t> starts(rows + 1);
  py::array columns, values;
  const SparseOutput<Real> out{starts.mutable_data(), [&](Index entries) {
                                 py::gil_scoped_acquire gil;
                                 columns = allocate(entries, py::dtype::of<std::int32_t>());
                                 values = allocate(entries, py::dtype::of<Real>());
                                 return std::pair(
                                     vector_of<std::int32_t>(columns, "columns", entries),
                                     vector_of<Real>(values, "values", entries));
                               }};
  {
    py::gil_scoped_release released;
    derive(out);
  }
  return py::make_tuple(starts, columns, values);
}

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

py::tuple bound_exact_pairs(const SparseArrays& arrays, Index columns, const py::array& own,
                            bool triangle, const py::function& allocate, int threads) {
  return with_real_rows(arrays, columns, threads, [&](auto real, auto source) {
    const auto* owned = indices_of(own, "own", source.rows, -1, columns);
    return derived<decltype(real)>(source.rows, allocate, [&](const auto& out) {
      exact_pairs(source, owned, triangle, out, threads);
    });
  });
}

py::tuple bound_log_unseen_shares(const SparseArrays& arrays, const std::optional<py::array>& own,
                                  const py::array& slots, const py::array& shares,
                                  const py::function& allocate, int threads) {
  const Index contexts = slots.size();
  const auto* of_contexts = indices_of(slots, "slots", kAnySize, 0, contexts);
  const double* share = vector_of<const double>(shares, "shares", contexts);
  const Index anchors = contexts ? *std::max_element(of_contexts, of_contexts + contexts) + 1 : 0;
  return with_real_rows(arrays, contexts, threads, [&](auto real, auto source) {
    const auto* owned = own ? indices_of(*own, "own", source.rows, -1, contexts) : nullptr;
    return derived<decltype(real)>(source.rows, allocate, [&](const auto& out) {
      log_unseen_shares(source, owned, of_contexts, share, anchors, out, threads);
    });
  });
}

}  // namespace

void bind_entries(py::module_& module) {
  module.def("reweigh", &bound_reweigh);
  module.def("positive_logs", &bound_positive_logs);
  module.def("exact_pairs", &bound_exact_pairs);
  module.def("log_unseen_shares", &bound_log_unseen_shares);
}

}  // namespace exactvec::bindings
