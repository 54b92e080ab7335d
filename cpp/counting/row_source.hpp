// Builds a sparse matrix of fixed-point counts a row at a time, with no hash table and no sort.
#pragma once

#include <vector>

#include "common.hpp"
#include "parallel.hpp"

namespace exactvec::counting {

using Count = std::uint64_t;

struct Entries {
  std::vector<std::int32_t> columns;
  std::vector<Count> values;
};

// One dense row. Two levels of bits mark the columns in use, so they come out in order at a cost
// that follows their number, not the row's width.
class RowSums {
 public:
  explicit RowSums(Index columns)
      : sums_(columns), used_(ceil_div(columns, 64)), used_words_(ceil_div(columns, 64 * 64)) {}

  // A dense row is scanned once at the end, which costs less than marking each addition.
  void set_dense(bool is_dense) { is_dense_ = is_dense; }

  void add(const std::int32_t* columns, const Count* amounts, Index count);

  // Appends the sums that are not zero, and leaves the row empty.
  void move_to(Entries& entries);

 private:
  void mark(std::size_t column);

  bool is_dense_ = false;
  std::vector<Count> sums_;
  std::vector<std::uint64_t> used_, used_words_;
};

// Where rows go: indptr[r + 1] is set for each row r, and the entries are written from index zero.
struct RowBuffer {
  std::int64_t* indptr;
  std::int32_t* columns;
  Count* values;
  Index room;
};

// A square matrix whose rows can be added up independently.
class RowSource {
 public:
  RowSource(Index size, int threads) : size_(size), threads_(threads) {}
  virtual ~RowSource() = default;

  Index size() const { return size_; }
  Index most_entries(Index row) const { return std::min(size_, most_additions(row)); }

  // Writes rows from `begin` until the next might not fit, and returns the first that is left.
  Index fill(Index begin, const RowBuffer& buffer, const Poll& poll);

 private:
  // Aligned so that two threads never write to one cache line.
  struct alignas(128) Scratch {
    RowSums sums;
    Entries entries;
  };

  virtual Index most_additions(Index row) const = 0;
  virtual void add_row(Index row, RowSums& sums) const = 0;

  Index size_;
  int threads_;
  std::vector<Scratch> scratch_;
};

// The sum of several matrices of one size.
class MatrixSum final : public RowSource {
 public:
  MatrixSum(std::vector<SparseRows<Count>> terms, Index size, int threads)
      : RowSource(size, threads), terms_(std::move(terms)) {}

 private:
  Index most_additions(Index row) const override;
  void add_row(Index row, RowSums& sums) const override;

  std::vector<SparseRows<Count>> terms_;
};

}  // namespace exactvec::counting
