// Finding the character n-grams of words in a trie.
#pragma once

#include "objective/entries.hpp"

namespace exactvec::counting {

// A code's low bits are its n-gram's last character. The others are 1 + the place of the n-gram
// before that, or 0. Codes ascend, and those that extend place p begin at children[p + 1].
struct NgramTrie {
  static constexpr int kCharacterBits = 21;
  const std::int64_t *codes, *children;
  Index size;

  // The place of an n-gram that is one character longer, or −1. The empty one is at −1 too.
  Index extended(Index place, std::int32_t character) const {
    const Index first = std::clamp<Index>(children[place + 1], 0, size);
    const std::int64_t* end = codes + std::clamp<Index>(children[place + 2], first, size);
    const std::int64_t code = (place + 1) << kCharacterBits | character;
    const std::int64_t* at = std::lower_bound(codes + first, end, code);
    return at != end && *at == code ? at - codes : -1;
  }
};

// For each word, its distinct n-grams and their scales, less those whose scale is zero.
// A row of `words` holds characters in place of columns, and no values.
inline void find_ngrams(SparseRows<float> words, NgramTrie trie, const float* scales,
                        SparseOutput<float> out, int threads) {
  struct alignas(128) Scratch {
    std::vector<Index> places;
  };
  std::vector<Scratch> scratch(threads);
  derive_rows(words, out, threads, [&](Index i, int thread, const auto& emit) {
    std::vector<Index>& places = scratch[thread].places;
    places.clear();
    for (Index first = words.starts[i], end = words.starts[i + 1]; first < end; ++first) {
      for (Index at = first, place = -1; at < end; ++at) {
        if ((place = trie.extended(place, words.columns[at])) < 0) break;
        if (scales[place] != 0) places.push_back(place);
      }
    }
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    for (const Index place : places) emit(place, [&] { return scales[place]; });
  });
}

}  // namespace exactvec::counting
