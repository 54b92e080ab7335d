// Scratch memory that starts on a cache line and is not cleared.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "common.hpp"

namespace exactvec {

template <typename T>
class Buffer {
 public:
  explicit Buffer(Index size) {
    constexpr std::size_t kCacheLine = 64, kHugePage = 2 << 20;
    const std::size_t bytes = std::max<Index>(size, 1) * sizeof(T);
    const bool large = bytes >= kHugePage;
    void* memory = nullptr;
    if (posix_memalign(&memory, large ? kHugePage : kCacheLine, bytes)) throw std::bad_alloc();
    data_.reset(static_cast<T*>(memory));
#ifdef MADV_HUGEPAGE
    // Fewer page faults, and fewer misses in the address cache.
    if (large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  }

  Buffer(Index size, T value) : Buffer(size) { std::fill_n(data(), size, value); }

  T* data() const { return data_.get(); }
  T* operator+(Index offset) const { return data() + offset; }
  T& operator[](Index index) const { return data()[index]; }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };
  std::unique_ptr<T, Free> data_;
};

}  // namespace exactvec
