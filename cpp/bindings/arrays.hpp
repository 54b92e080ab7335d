// Checked views of NumPy arrays. Nothing is converted or copied here: an array of the wrong type,
// shape or layout is an error.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <optional>
#include <string>
#include <type_traits>

#include "common.hpp"

namespace exactvec::bindings {

namespace py = pybind11;

using Optional = std::optional<py::array>;

constexpr Index kAnySize = -1;
constexpr int kMaxThreads = 1024;

// The message is made only on a failure, since a small call is mostly checks.
inline void require(bool holds, const char* message, const char* more = "") {
  if (!holds) throw py::value_error(std::string(message) + more);
}

inline void check_threads(int threads) {
  require(threads >= 1 && threads <= kMaxThreads, "threads must be from 1 to 1024");
}

// A const T asks for any array; a plain T asks for a writable one.
template <typename T>
T* data_of(const py::array& array, const char* name, int dimensions) {
  using Element = std::remove_const_t<T>;
  if (!py::isinstance<py::array_t<Element, py::array::c_style>>(array)) {
    throw py::type_error(std::string(name) + " must be a C-contiguous array of " +
                         std::string(py::str(py::dtype::of<Element>())));
  }
  require(array.ndim() == dimensions, name, " has the wrong number of dimensions");
  require(array.size() == 0 || reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0,
          name, " is not aligned");
  require(std::is_const_v<T> || array.writeable(), name, " is read-only");
  return static_cast<T*>(const_cast<void*>(array.data()));
}

template <typename T>
T* vector_of(const py::array& array, const char* name, Index size = kAnySize) {
  T* data = data_of<T>(array, name, 1);
  require(size == kAnySize || array.shape(0) == size, name, " has the wrong length");
  return data;
}

template <typename T>
Matrix<T> matrix_of(const py::array& array, const char* name, Index rows = kAnySize,
                    Index columns = kAnySize) {
  T* data = data_of<T>(array, name, 2);
  require((rows == kAnySize || array.shape(0) == rows) &&
              (columns == kAnySize || array.shape(1) == columns),
          name, " has the wrong shape");
  return {data, array.shape(0), array.shape(1)};
}

inline void check_range(const std::int32_t* indices, Index size, const char* name, Index least,
                        Index limit) {
  require(std::all_of(indices, indices + size,
                      [&](Index index) { return index >= least && index < limit; }),
          name, " is out of range");
}

inline const std::int32_t* indices_of(const py::array& array, const char* name, Index size,
                                      Index least, Index limit) {
  const auto* indices = vector_of<const std::int32_t>(array, name, size);
  check_range(indices, array.size(), name, least, limit);
  return indices;
}

template <typename T>
Matrix<T> filled_matrix_of(const py::array& array, const char* name, Index rows = kAnySize,
                           Index columns = kAnySize) {
  const Matrix<T> matrix = matrix_of<T>(array, name, rows, columns);
  require(matrix.rows > 0 && matrix.columns > 0, name, " is empty");
  return matrix;
}

// A few indices for each row, where −1 stands for none.
inline Matrix<const std::int32_t> index_rows_of(const py::array& array, const char* name,
                                                Index rows, Index limit) {
  const auto indices = filled_matrix_of<const std::int32_t>(array, name, rows);
  check_range(indices.data, array.size(), name, -1, limit);
  return indices;
}

// Calls body(float{}) or body(double{}), by the type of `array`.
template <typename Body>
auto with_real_type(const py::array& array, const Body& body) {
  if (array.dtype().equal(py::dtype::of<float>())) return body(float{});
  return body(double{});
}

// NumPy has no bfloat16, so it is held as uint16. It goes with float alone.
inline bool is_half(const py::array& array) {
  return array.dtype().equal(py::dtype::of<Bfloat16>());
}

// Like with_real_type, for an array that may hold bfloat16.
template <typename Body>
auto with_widened_type(const py::array& array, const Body& body) {
  return is_half(array) ? body(float{}) : with_real_type(array, body);
}

template <typename Real>
Numbers<Real> numbers_of(const py::array& array, const char* name, int dimensions) {
  if (sizeof(Real) == sizeof(float) && is_half(array)) {
    return {nullptr, data_of<typename Numbers<Real>::Half>(array, name, dimensions)};
  }
  return {data_of<Real>(array, name, dimensions), nullptr};
}

template <typename Real>
Table<Real> table_of(const py::array& array, const char* name, Index columns = kAnySize) {
  const Numbers<const Real> data = numbers_of<const Real>(array, name, 2);
  require(array.size() > 0 && (columns == kAnySize || array.shape(1) == columns), name,
          " has the wrong shape");
  return {data, array.shape(0), array.shape(1)};
}

// The Poll for a call that has released the GIL.
inline void check_signals() {
  py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace exactvec::bindings
