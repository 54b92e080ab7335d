#include "counting/row_source.hpp"

#include <mutex>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

namespace exactvec::counting {
namespace {

// Rows differ greatly in cost, so each thread takes several tasks.
constexpr Index kTasksPerThread = 8;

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
  if (begin == size_ || most_entries(begin) > buffer.room) return begin;

  // Taken out of the object, so that an exception cannot leave half a row for the next call.
  std::vector<Scratch> scratch = std::exchange(scratch_, {});
  if (scratch.empty()) scratch.assign(threads_, {RowSums(size_), {}});

  // A task claims room for all that its rows might have, and gives back what they did not need.
  struct Task {
    Index first, last, claimed;
    const Entries* entries;
    Index from;
  };
  std::vector<Task> tasks;
  std::mutex lock;
  Index end = begin, room = buffer.room;
  const Index task_size = buffer.room / (kTasksPerThread * threads_);
  const auto next_task = [&](Index given_back, const Entries& entries) -> std::optional<Task> {
    const std::lock_guard guard(lock);
    room += given_back;
    Task task{end, end, 0, &entries, Index(entries.values.size())};
    for (Index work = 0; end < size_ && work <= task_size && most_entries(end) <= room; ++end) {
      work += most_additions(end) + 1;
      task.claimed += most_entries(end);
      room -= most_entries(end);
    }
    if ((task.last = end) == task.first) return std::nullopt;
    return tasks.emplace_back(task);
  };
  parallel_for(threads_, threads_, [&](Index, int thread) {
    auto& [sums, entries] = scratch[thread];
    for (Index unused = 0; const auto task = next_task(unused, entries);) {
      try {
        if (thread == 0) poll();
        for (Index row = task->first; row < task->last; ++row) {
          const std::size_t before = entries.values.size();
          if (most_additions(row) > 0) {
            sums.set_dense(most_additions(row) > kDenseAdditions * size_);
            add_row(row, sums);
            sums.move_to(entries);
          }
          buffer.indptr[row + 1] = Index(entries.values.size() - before);
        }
      } catch (...) {
        const std::lock_guard guard(lock);
        end = size_;  // So that the other threads stop too.
        throw;
      }
      unused = task->claimed - (Index(entries.values.size()) - task->from);
    }
  });

  std::partial_sum(buffer.indptr + begin, buffer.indptr + end + 1, buffer.indptr + begin);
  parallel_for(Index(tasks.size()), threads_, [&](Index number, int) {
    const Task& task = tasks[number];
    const Index to = buffer.indptr[task.first] - buffer.indptr[begin];
    const Index count = buffer.indptr[task.last] - buffer.indptr[task.first];
    std::copy_n(task.entries->columns.begin() + task.from, count, buffer.columns + to);
    std::copy_n(task.entries->values.begin() + task.from, count, buffer.values + to);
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
  for (const auto& term : terms_) total += term.indptr[row + 1] - term.indptr[row];
  return total;
}

void MatrixSum::add_row(Index row, RowSums& sums) const {
  for (const auto& term : terms_) {
    const Index first = term.indptr[row];
    sums.add(term.indices + first, term.data + first, term.indptr[row + 1] - first);
  }
}

}  // namespace exactvec::counting
