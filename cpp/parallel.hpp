// The only place that speaks OpenMP.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>

#include "common.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace exactvec {

// Long calls run this between parallel loops; it throws if the user has pressed Ctrl-C.
using Poll = std::function<void()>;

inline Index ceil_div(Index count, Index size) { return (count + size - 1) / size; }
inline Index round_up(Index count, Index size) { return ceil_div(count, size) * size; }

// Runs body(task, thread) for every task, in any order. A result is repeatable only if each number
// in it is written by one task. The first exception is rethrown after the threads have joined.
template <typename Body>
void parallel_for(Index tasks, [[maybe_unused]] int threads, const Body& body) {
#ifdef _OPENMP
  if (threads > 1 && tasks > 1) {
    std::exception_ptr failure;
    std::atomic<bool> failed{false};
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (Index task = 0; task < tasks; ++task) {
      try {
        if (!failed) body(task, omp_get_thread_num());
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (Index task = 0; task < tasks; ++task) body(task, 0);
}

// Runs body(begin, end, thread) over [0, count) in ranges of `size`.
template <typename Body>
void parallel_ranges(Index count, Index size, int threads, const Body& body) {
  parallel_for(ceil_div(count, size), threads, [&](Index task, int thread) {
    body(task * size, std::min(count, (task + 1) * size), thread);
  });
}

bool has_openmp();

// Call once: afterwards a forked child can run parallel loops of its own.
void make_fork_safe();

}  // namespace exactvec
