#include "counting/row_source.hpp"

#include <stdexcept>
#include <utility>

namespace exactvec::counting {
namespace {

// Rows differ greatly in cost, so each thread takes many small tasks.
constexpr Index kTasksPerThread = 512;

// A row is dense if it may get this many additions for each column. A window's bound is loose.
constexpr Index kDenseAdditions = 8;

// Calls visit(first + b) for each set bit b, from the lowest, and clears the word.
template <typename Visit>
void drain_bits(std::uint64_t& word, std::size_t first, const Visit& visit) {
  for (std::uint64_t bits = std::exchange(word, 0); bits != 0; bits &= bits - 1) {
    visit(first + __builtin_ctzll(bits));
  }
}

}  // namespace

void RowSums::add(const std::int32_t* columns, const Count* amounts, Index count) {
  Count* sums = sums_.data();
  const std::size_t width = sums_.size();
  bool overflowed = false;
  for (Index at = 0; at < count; ++at) {
    const std::size_t column = static_cast<std::uint32_t>(columns[at]);
    if (column >= width) throw std::invalid_argument("a column is out of range");
    overflowed |= __builtin_add_overflow(sums[column], amounts[at], &sums[column]);
  }
  if (overflowed) {
    throw std::range_error("a count overflowed; make the vocabulary from the whole corpus");
  }
  for (Index at = 0; !is_dense_ && at < count; ++at) mark(columns[at]);
}

void RowSums::mark(std::size_t column) {
  used_[column / 64] |= std::uint64_t{1} << (column % 64);
  used_words_[column / (64 * 64)] |= std::uint64_t{1} << (column / 64 % 64);
}

void RowSums::move_to(Entries& entries) {
  for (std::size_t first = 0; is_dense_ && first < sums_.size(); first += 64) {
    std::uint64_t bits = 0;
    for (std::size_t column = first; column < std::min(first + 64, sums_.size()); ++column) {
      bits |= std::uint64_t{sums_[column] != 0} << (column - first);
    }
    mark(first);
    used_[first / 64] = bits;
  }
  for (std::size_t group = 0; group < used_words_.size(); ++group) {
    drain_bits(used_words_[group], 64 * group, [&](std::size_t word) {
      drain_bits(used_[word], 64 * word, [&](std::size_t column) {
        if (sums_[column] == 0) return;
        entries.columns.push_back(static_cast<std::int32_t>(column));
        entries.values.push_back(std::exchange(sums_[column], 0));
      });
    });
  }
}

// A row's place is known only when those before it are done, so the rows wait in their threads'
// scratch and are then copied.
Index RowSource::fill(Index begin, const RowBuffer& buffer, const Poll& poll) {
  Index end = begin;
  for (Index room = buffer.room; end < size_ && (room -= most_entries(end)) >= 0;) ++end;
  if (end == begin) return end;

  // Taken out of the object, so that an exception cannot leave half a row for the next call.
  std::vector<Scratch> scratch = std::exchange(scratch_, {});
  if (scratch.empty()) scratch.assign(threads_, {RowSums(size_), {}});
  std::int64_t* starts = buffer.starts + begin;
  const Index rows = end - begin, task_rows = ceil_div(rows, kTasksPerThread * threads_);
  std::vector<std::pair<const Entries*, Index>> homes(ceil_div(rows, task_rows));
  std::vector<Index> offsets(rows + 1);

  parallel_ranges(rows, task_rows, threads_, [&](Index first, Index last, int thread) {
    if (thread == 0) poll();
    auto& [sums, entries] = scratch[thread];
    homes[first / task_rows] = {&entries, entries.values.size()};
    for (Index row = first; row < last; ++row) {
      if (most_additions(begin + row) == 0) continue;
      const std::size_t before = entries.values.size();
      sums.set_dense(most_additions(begin + row) > kDenseAdditions * size_);
      add_row(begin + row, sums);
      sums.move_to(entries);
      offsets[row + 1] = static_cast<Index>(entries.values.size() - before);
    }
  });
  for (Index row = 0; row < rows; ++row) {
    offsets[row + 1] += offsets[row];
    starts[row + 1] = starts[0] + offsets[row + 1];
  }
  parallel_ranges(rows, task_rows, threads_, [&](Index first, Index last, int) {
    const auto [entries, from] = homes[first / task_rows];
    const Index count = offsets[last] - offsets[first];
    std::copy_n(entries->columns.begin() + from, count, buffer.columns + offsets[first]);
    std::copy_n(entries->values.begin() + from, count, buffer.values + offsets[first]);
  });

  for (Scratch& used : scratch) {
    used.entries.columns.clear();
    used.entries.values.clear();
  }
  scratch_ = std::move(scratch);
  return end;
}

Index MatrixSum::most_additions(Index row) const {
  Index total = 0;
  for (const auto& term : terms_) total += term.starts[row + 1] - term.starts[row];
  return total;
}

void MatrixSum::add_row(Index row, RowSums& sums) const {
  for (const auto& term : terms_) {
    const Index first = term.starts[row];
    sums.add(term.columns + first, term.values + first, term.starts[row + 1] - first);
  }
}

}  // namespace exactvec::counting
