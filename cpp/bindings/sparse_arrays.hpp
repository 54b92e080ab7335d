// Checked views of sparse rows, which Python passes as (indptr, indices, data).
#pragma once

#include <pybind11/stl.h>

#include <tuple>

#include "bindings/arrays.hpp"
#include "objective/entries.hpp"
#include "parallel.hpp"

namespace exactvec::bindings {

using SparseArrays = std::tuple<py::array, py::array, py::array>;

inline void check_indptr(const std::int64_t* indptr, Index rows, Index entries) {
  require(rows >= 0 && indptr[0] >= 0 && indptr[rows] <= entries &&
              std::is_sorted(indptr, indptr + rows + 1),
          "the sparse row starts are out of order or out of range");
}

// Every index is checked, since the arrays may come straight from a file.
template <typename Value>
SparseRows<Value> sparse_rows_of(const SparseArrays& arrays, Index rows, Index columns,
                                 int threads) {
  const auto& [indptr_array, column_array, value_array] = arrays;
  const auto* indptr = vector_of<const std::int64_t>(indptr_array, "indptr");
  const auto* indices = vector_of<const std::int32_t>(column_array, "columns");
  const Index entries = column_array.size(), count = indptr_array.size() - 1;
  const auto* values = vector_of<const Value>(value_array, "values", entries);
  require(count >= 0 && (rows == kAnySize || count == rows), "indptr has the wrong length");
  check_indptr(indptr, count, entries);

  std::atomic<bool> sound{true};
  const std::vector<Index> cuts = task_cuts<Value>({indptr, indices, values, count});
  parallel_for(Index(cuts.size()) - 1, threads, [&](Index task, int) {
    // One loop over all the task's entries is fastest. It may find a fall only where a row ends.
    const Index begin = indptr[cuts[task]], end = indptr[cuts[task + 1]];
    std::uint32_t falls = 0;
    for (Index e = begin; e + 1 < end; ++e) falls += indices[e] >= indices[e + 1];
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) {
      const Index first = indptr[row], last = indptr[row + 1] - 1;
      if (first > last) continue;
      if (indices[first] < 0 || indices[last] >= columns) sound = false;
      falls -= last + 1 < end && indices[last] >= indices[last + 1];
    }
    if (falls) sound = false;
  });
  require(sound, "the sparse column indices are out of order or out of range");
  return {indptr, indices, values, count};
}

// Calls body(Value{}) for the type of the values: fixed point, float or double.
template <typename Body>
auto with_value_type(const SparseArrays& arrays, const Body& body) {
  const py::array& values = std::get<2>(arrays);
  if (values.dtype().equal(py::dtype::of<std::uint64_t>())) return body(std::uint64_t{});
  return with_real_type(values, body);
}

// Calls body(rows) with a view of float or double entries.
template <typename Body>
py::tuple with_real_rows(const SparseArrays& arrays, Index columns, int threads, const Body& body) {
  check_threads(threads);
  return with_real_type(std::get<2>(arrays), [&](auto real) {
    return body(real, sparse_rows_of<decltype(real)>(arrays, kAnySize, columns, threads));
  });
}

inline void check_columns(Index columns) {
  require(columns > 0 && columns <= std::numeric_limits<std::int32_t>::max(),
          "the number of columns is out of range");
}

// Calls derive(output) without the GIL, and returns the (indptr, indices, data) that it made.
// allocate(size, dtype) is the Python function that provides the two long arrays.
template <typename Real, typename Derive>
py::tuple derived(Index rows, const py::function& allocate, const Derive& derive) {
  py::array_t<std::int64_t> indptr(rows + 1);
  py::array columns, values;
  const SparseOutput<Real> out{indptr.mutable_data(), [&](Index entries) {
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
  return py::module_::import("exactvec.support.csr").attr("Csr")(indptr, columns, values);
}

}  // namespace exactvec::bindings
