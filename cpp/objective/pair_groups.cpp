#include "objective/pair_groups.hpp"

#include <numeric>
#include <thread>

#include "buffer.hpp"

namespace exactvec {
namespace {

// As many as a byte can number. Their vectors and sums then fit the second-level cache.
constexpr Index kGroupRows = 256;
constexpr Index kRunPairs = 512;

// A radix sort by column and then by row. Equal entries keep their order.
template <typename Entry>
void sort_entries(std::vector<Entry>& entries, Index columns) {
  constexpr int kBits = 11, kMask = (1 << kBits) - 1;
  std::vector<Entry> sorted(entries.size());
  const auto sort_by = [&](const auto& digit) {
    std::vector<Index> places(kMask + 2);
    for (const Entry& entry : entries) ++places[digit(entry) + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (const Entry& entry : entries) sorted[places[digit(entry)]++] = entry;
    entries.swap(sorted);
  };
  const auto by_row = [](const Entry& a, const Entry& b) { return a.row < b.row; };
  if (!std::is_sorted(entries.begin(), entries.end(), by_row)) {
    sort_by([](const Entry& entry) { return entry.row; });
  }
  for (int shift = 0; (columns - 1) >> shift > 0; shift += kBits) {
    sort_by([&](const Entry& entry) { return entry.column >> shift & kMask; });
  }
}

// out = rows·diag(signs), for null signs of 1.
template <typename Real>
void copy_signed(const Real* rows, Index count, Index dim, const Real* signs, Real* out) {
  for (Index i = 0; i < count * dim; i += dim) {
    for (Index k = 0; k < dim; ++k) out[i + k] = signs ? rows[i + k] * signs[k] : rows[i + k];
  }
}

}  // namespace

template <typename Real>
Index PairGroups<Real>::size() const {
  Index total = 0;
  for (const Group& group : groups_) total += Index(group.columns.size());
  return total;
}

template <typename Real>
void PairGroups<Real>::append(SparseRows<Real> source, const std::int32_t* own,
                              const double* row_floors, const double* column_floors, int threads) {
  const Index offset = rows();
  std::vector<Group> added(ceil_div(source.rows, kGroupRows));
  parallel_ranges(source.rows, kGroupRows, threads, [&](Index begin, Index end, int) {
    std::vector<Entry> entries;
    for (Index i = begin; i < end; ++i) {
      bool lacks_own = own[i] >= 0 && (!triangle || own[i] <= offset + i);
      for (Index e = source.starts[i]; e < source.starts[i + 1]; ++e) {
        const std::int32_t j = source.columns[e];
        if (triangle && j > offset + i) break;
        const Real count = source.values[e];
        if (count < row_floors[i] && count < column_floors[j] && j != own[i]) continue;
        lacks_own &= j != own[i];
        const bool halved = triangle && j == offset + i;
        entries.push_back({j, std::uint8_t(i - begin), false, halved ? count / 2 : count});
      }
      if (lacks_own) entries.push_back({own[i], std::uint8_t(i - begin), false, 0});
    }
    added[begin / kGroupRows] = group_of(offset + begin, offset + end, entries);
  });
  std::move(added.begin(), added.end(), std::back_inserter(groups_));
}

template <typename Real>
typename PairGroups<Real>::Group PairGroups<Real>::group_of(Index begin, Index end,
                                                            std::vector<Entry>& entries) const {
  sort_entries(entries, columns);
  const auto same = [](const Entry& a, const Entry& b) {
    return a.column == b.column && a.row == b.row;
  };
  const std::size_t size = std::unique(entries.begin(), entries.end(), same) - entries.begin();
  Group group{begin,
              end,
              std::vector<std::uint8_t>(size),
              std::vector<std::int32_t>(size),
              std::vector<Real>(size),
              std::vector<Real>(size),
              std::vector<bool>(size)};
  for (std::size_t e = 0; e < size; ++e) {
    group.rows[e] = entries[e].row;
    group.columns[e] = entries[e].column;
    group.counts[e] = entries[e].count;
    group.is_extra[e] = entries[e].is_extra;
  }
  return group;
}

template <typename Real>
void PairGroups<Real>::set_extra(Matrix<const std::int32_t> extra, int threads) {
  const auto for_extra = [&](const auto& visit) {
    for (Index i = 0; i < extra.rows; ++i) {
      for (Index k = 0; k < extra.columns; ++k) {
        const Index j = extra.data[i * extra.columns + k];
        if (j >= 0) triangle&& j > i ? visit(j, i) : visit(i, j);
      }
    }
  };
  std::vector<Index> starts(rows() + 2);
  for_extra([&](Index row, Index) { ++starts[row + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Buffer<std::int32_t> partners(starts.back());
  for_extra([&](Index row, Index column) { partners[starts[row + 1]++] = std::int32_t(column); });

  parallel_for(Index(groups_.size()), threads, [&](Index number, int) {
    Group& group = groups_[number];
    std::vector<Entry> entries;
    entries.reserve(group.columns.size() + starts[group.end] - starts[group.begin]);
    for (std::size_t e = 0; e < group.columns.size(); ++e) {
      if (group.is_extra[e]) continue;
      entries.push_back({group.columns[e], group.rows[e], false, group.counts[e]});
    }
    for (Index i = group.begin; i < group.end; ++i) {
      for (Index e = starts[i]; e < starts[i + 1]; ++e) {
        entries.push_back({partners[e], std::uint8_t(i - group.begin), true, 0});
      }
    }
    group = group_of(group.begin, group.end, entries);
  });
}

// For each group by its number: start(number, thread), then run(number, first pair, pairs, thread)
// from its first column to its last, then finish(number, thread). None of them may throw.
//
// Threads take the groups in order, and each follows the one before it through the columns. So a
// column gets its terms in the order of the rows at any thread count. A triangle's group keeps
// later ones from the columns that are its own rows until it has finished.
template <typename Real>
template <typename Start, typename Run, typename Finish>
void PairGroups<Real>::sweep(bool writes_columns, int threads, const Start& start, const Run& run,
                             const Finish& finish) const {
  struct alignas(64) Front {
    std::atomic<Index> column{0};  // This group and all before it are done with those under it.
  };
  const Index count = Index(groups_.size());
  std::vector<Front> fronts(count + 1);
  fronts[0].column = columns;
  std::atomic<Index> next{0};
  parallel_for(std::min<Index>(threads, count), threads, [&](Index, int thread) {
    for (Index number = next++; number < count; number = next++) {
      const Group& group = groups_[number];
      const auto follow = [&](Index column) {
        while (writes_columns && fronts[number].column.load(std::memory_order_acquire) < column) {
          std::this_thread::yield();
        }
      };
      start(number, thread);
      const Index size = Index(group.columns.size());
      for (Index first = 0; first < size; first += kRunPairs) {
        const Index pairs = std::min(kRunPairs, size - first);
        const Index last_column = group.columns[first + pairs - 1];
        follow(last_column + 1);
        run(number, first, PairRun{&group.rows[first], &group.columns[first], pairs, size - first},
            thread);
        const Index front = triangle ? std::min(last_column, group.begin) : last_column;
        fronts[number + 1].column.store(front, std::memory_order_release);
      }
      follow(columns);
      finish(number, thread);
      fronts[number + 1].column.store(columns, std::memory_order_release);
    }
  });
}

// factors(group, first pair, run, room) returns the run's factors, which it may write in `room`.
template <typename Real>
template <typename Factors>
void PairGroups<Real>::add_pulls(Index dim, const Real* by_row, const Real* by_column,
                                 const Real* signs, Real* of_rows, Real* of_columns, int threads,
                                 const Factors& factors) const {
  const Index room = kGroupRows * dim;
  const Buffer<Real> near(threads * room), sums(threads * room);
  const auto start = [&](Index number, int thread) {
    const Index begin = groups_[number].begin, count = groups_[number].end - begin;
    if (of_columns) copy_signed(by_row + begin * dim, count, dim, signs, near + thread * room);
    if (of_rows) std::fill_n(sums + thread * room, count * dim, Real(0));
  };
  const auto run = [&](Index number, Index first, const PairRun& pairs, int thread) {
    Real made[kRunPairs];
    kernels<Real>().pair_pulls(pairs, factors(groups_[number], first, pairs, made), dim,
                               near + thread * room, by_column,
                               of_rows ? sums + thread * room : nullptr, of_columns);
  };
  const auto finish = [&](Index number, int thread) {
    if (!of_rows) return;
    const Index begin = groups_[number].begin, count = groups_[number].end - begin;
    Real *own = sums + thread * room, *out = of_rows + begin * dim;
    if (signs) copy_signed(own, count, dim, signs, own);
    kernels<Real>().mix(1, out, 1, own, count * dim, out);
  };
  sweep(of_columns, threads, start, run, finish);
}

template <typename Real>
void PairGroups<Real>::add_products(bool of_terms, Index dim, const Real* by_row,
                                    const Real* by_column, Real* of_rows, Real* of_columns,
                                    int threads) const {
  add_pulls(dim, by_row, by_column, nullptr, of_rows, of_columns, threads,
            [&](const Group& group, Index first, const PairRun&, Real*) {
              return &(of_terms ? group.terms : group.counts)[first];
            });
}

template <typename Real>
void PairGroups<Real>::add_gradients(Logits<Real> logits, const double* rates, const double* masses,
                                     Real* of_words, Real* of_contexts, int threads) const {
  const auto derivatives = [&](const Group& group, Index first, const PairRun& run, Real* out) {
    for (Index e = 0; e < run.count; ++e) {
      const Index i = group.begin + run.rows[e], j = run.columns[e];
      const double rate = rates[i] * masses[j] + (triangle ? rates[j] * masses[i] : 0);
      out[e] = Real((triangle ? 2 : 1) * group.counts[first + e] - rate * group.terms[first + e]);
    }
    return out;
  };
  add_pulls(logits.words.columns, logits.words.data, logits.contexts.data, logits.signs, of_words,
            of_contexts, threads, derivatives);
}

template <typename Real>
double PairGroups<Real>::exponentiate(Logits<Real> logits, const double* masses, DenseBlock block,
                                      double* sums, int threads) {
  const Kernels<Real>& kernel = kernels<Real>();
  const Index dim = logits.words.columns, room = kGroupRows * dim;
  const Buffer<Real> near(threads * room);
  const Buffer<double> row_sums(threads * kGroupRows);
  std::vector<double> linear(groups_.size());
  std::fill_n(sums, rows(), 0.0);
  const auto start = [&](Index number, int thread) {
    const Index begin = groups_[number].begin, count = groups_[number].end - begin;
    copy_signed(logits.words.data + begin * dim, count, dim, logits.signs, near + thread * room);
    std::fill_n(row_sums + thread * kGroupRows, count, 0.0);
  };
  const auto run = [&](Index number, Index first, const PairRun& pairs, int thread) {
    Group& group = groups_[number];
    Real* terms = &group.terms[first];
    double* own = row_sums + thread * kGroupRows;
    kernel.pair_dots(pairs, dim, near + thread * room, logits.contexts.data, terms);
    linear[number] += kernel.dot(&group.counts[first], terms, pairs.count);
    if (!kernel.exponentiate(terms, pairs.count)) linear[number] = std::nan("");
    for (Index e = 0; e < pairs.count; ++e) {
      const Index i = group.begin + pairs.rows[e], j = pairs.columns[e];
      if (triangle && i == j) terms[e] /= 2;
      terms[e] *= !(block.rows[i] & block.columns[j]);
      own[pairs.rows[e]] += masses[j] * terms[e];
      if (triangle) sums[j] += masses[i] * terms[e];
    }
  };
  const auto finish = [&](Index number, int thread) {
    const Index begin = groups_[number].begin, end = groups_[number].end;
    for (Index i = begin; i < end; ++i) sums[i] += row_sums[thread * kGroupRows + i - begin];
  };
  sweep(triangle, threads, start, run, finish);
  return (triangle ? 2 : 1) * std::accumulate(linear.begin(), linear.end(), 0.0);
}

template <typename Real>
void PairGroups<Real>::take_logs(const double* row_factors, const double* column_factors,
                                 int threads) {
  parallel_for(Index(groups_.size()), threads, [&](Index number, int) {
    Group& group = groups_[number];
    for (std::size_t e = 0; e < group.terms.size(); ++e) {
      const Index i = group.begin + group.rows[e], j = group.columns[e];
      const Real halves = triangle && i == j ? 2 : 1;
      const double ratio = halves * group.counts[e] * row_factors[i] * column_factors[j];
      group.terms[e] = ratio > 1 ? std::log(Real(ratio)) / halves : 0;
    }
  });
}

template <typename Real>
void PairGroups<Real>::log_unseen_shares(const bool* wanted, const std::int32_t* slots,
                                         const double* shares, Index anchors,
                                         SparseOutput<Real> out, int threads) const {
  // First each row's partners that have a share, in any order that is always the same.
  const auto for_partners = [&](const auto& visit) {
    const auto run = [&](Index number, Index, const PairRun& pairs, int) {
      for (Index e = 0; e < pairs.count && triangle; ++e) {
        const Index i = groups_[number].begin + pairs.rows[e], j = pairs.columns[e];
        if (wanted[j] && i != j && shares[i] > 0) visit(j, i);
      }
    };
    sweep(triangle, threads, [](Index, int) {}, run, [](Index, int) {});
    parallel_for(Index(groups_.size()), threads, [&](Index number, int) {
      const Group& group = groups_[number];
      for (std::size_t e = 0; e < group.columns.size(); ++e) {
        const Index i = group.begin + group.rows[e], j = group.columns[e];
        if (wanted[i] && shares[j] > 0) visit(i, j);
      }
    });
  };
  std::vector<std::int64_t> starts(rows() + 2);
  for_partners([&](Index row, Index) { ++starts[row + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Buffer<std::int32_t> partners(starts.back());
  for_partners(
      [&](Index row, Index column) { partners[starts[row + 1]++] = std::int32_t(column); });

  // What is left of a share of 1 after rounding is no share at all.
  constexpr double kNothing = 1e-12;
  std::vector<std::vector<double>> seen(threads, std::vector<double>(anchors));
  std::vector<std::vector<std::uint64_t>> marks(threads,
                                                std::vector<std::uint64_t>(ceil_div(anchors, 64)));
  const SparseRows<Real> pattern{starts.data(), partners.data(), nullptr, rows()};
  derive_rows(pattern, out, threads, [&](Index i, int thread, const auto& emit) {
    for (Index e = starts[i]; e < starts[i + 1]; ++e) {
      const Index slot = slots[partners[e]];
      seen[thread][slot] += shares[partners[e]];
      marks[thread][slot / 64] |= std::uint64_t{1} << slot % 64;
    }
    for (Index word = 0; word < Index(marks[thread].size()); ++word) {
      for (auto bits = std::exchange(marks[thread][word], 0); bits; bits &= bits - 1) {
        const Index slot = word * 64 + __builtin_ctzll(bits);
        const double unseen = 1 - std::exchange(seen[thread][slot], 0);
        emit(slot, [&] {
          return unseen > kNothing ? std::log(Real(unseen))
                                   : -std::numeric_limits<Real>::infinity();
        });
      }
    }
  });
}

template class PairGroups<float>;
template class PairGroups<double>;

}  // namespace exactvec
