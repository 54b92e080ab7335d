#include "parallel.hpp"

#include <pthread.h>

namespace exactvec {

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void make_fork_safe() {
  // libgomp's child would wait for ever on the parent's idle threads, so retire them before each
  // fork. LLVM's runtime does this itself.
#if defined(_OPENMP) && !defined(__clang__)
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
}

}  // namespace exactvec
