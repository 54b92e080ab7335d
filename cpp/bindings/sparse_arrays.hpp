// Checked views of sparse rows, which Python passes as (starts, columns, values).
#pragma once

#include <pybind11/stl.h>

#include <tuple>

#include "bindings/arrays.hpp"
#include "objective/entries.hpp"
#include "parallel.hpp"

namespace exactvec::bindings {

using SparseArrays = std::tuple<py::array, py::array, py::array>;

// Every index is checked, since the arrays may come straight from a file.
template <typename Value>
SparseRows<Value> sparse_rows_of(const SparseArrays& arrays, Index rows, Index columns,
                                 int threads) {
  const auto& [start_array, column_array, value_array] = arrays;
  const auto* starts = vector_of<const std::int64_t>(start_array, "starts");
  const auto* indices = vector_of<const std::int32_t>(column_array, "columns");
  const Index entries = column_array.size(), count = start_array.size() - 1;
  const auto* values = vector_of<const Value>(value_array, "values", entries);
  require(count >= 0 && (rows == kAnySize || count == rows), "starts has the wrong length");
  require(starts[0] >= 0 && starts[count] <= entries && std::is_sorted(starts, starts + count + 1),
          "the sparse row starts are out of order or out of range");

  std::atomic<bool> sound{true};
  parallel_ranges(count, 256, threads, [&](Index begin, Index end, int) {
    int faults = 0;
    for (Index row = begin; row < end; ++row) {
      const Index first = starts[row], last = starts[row + 1] - 1;
      if (first <= last) faults |= indices[first] < 0 || indices[last] >= columns;
      for (Index e = first; e < last; ++e) faults |= indices[e] >= indices[e + 1];
    }
    if (faults) sound = false;
  });
  require(sound, "the sparse column indices are out of order or out of range");
  return {starts, indices, values, count};
}

// Calls body(Value{}) for the type of the values: fixed point, float or double.
template <typename Body>
auto with_value_type(const SparseArrays& arrays, const Body& body) {
  const py::array& values = std::get<2>(arrays);
  if (values.dtype().equal(py::dtype::of<std::uint64_t>())) return body(std::uint64_t{});
  return with_real_type(values, body);
}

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

}  // namespace exactvec::bindings
