// The vocabulary of the whole core.
#pragma once

#include <cstdint>

namespace exactvec {

using Index = std::int64_t;

// A row-major matrix that someone else owns.
template <typename T>
struct Matrix {
  T* data;
  Index rows;
  Index columns;
};

// Compressed sparse rows with ascending columns. `starts` need not begin at zero, so a run of rows
// is a view of the whole matrix's arrays.
template <typename T>
struct SparseRows {
  const std::int64_t* starts;
  const std::int32_t* columns;
  const T* values;
  Index rows;
};

}  // namespace exactvec
