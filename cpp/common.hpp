// The vocabulary of the whole core.
#pragma once

#include <cstdint>
#include <type_traits>

namespace exactvec {

using Index = std::int64_t;

// A row-major matrix that someone else owns.
template <typename T>
struct Matrix {
  T* data;
  Index rows;
  Index columns;
};

// The upper half of a float.
using Bfloat16 = std::uint16_t;

// Numbers that are held as Real or, where that pointer is null, as bfloat16.
template <typename Real>
struct Numbers {
  using Half = std::conditional_t<std::is_const_v<Real>, const Bfloat16, Bfloat16>;
  Real* whole;
  Half* half;
};

// A row-major matrix of such numbers, from which sparse rows pick.
template <typename Real>
struct Table {
  Numbers<const Real> data;
  Index rows;
  Index columns;
};

// Compressed sparse rows with ascending indices. `indptr` need not begin at zero, so a run of rows
// is a view of the whole matrix's arrays.
template <typename T>
struct SparseRows {
  const std::int64_t* indptr;
  const std::int32_t* indices;
  const T* data;
  Index rows;
};

}  // namespace exactvec
