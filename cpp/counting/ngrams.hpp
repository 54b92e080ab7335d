// Finding the character n-grams of words in a trie.
#pragma once

#include <string>

#include "objective/entries.hpp"

namespace exactvec::counting {

// A code's low bits are its n-gram's last character. The others are 1 + the place of the n-gram
// before that, or 0. Codes ascend, and those that extend place p begin at children[p + 1].
struct NgramTrie {
  static constexpr int kCharacterBits = 21;
  // The marks of a word's two ends are past Unicode's range.
  static constexpr char32_t kStart = 0x110000, kEnd = 0x110001;

  std::vector<std::int64_t> codes, children;
  std::vector<float> scales;  // An n-gram whose scale is zero is only the stem of longer ones.

  NgramTrie(std::vector<std::int64_t> ascending, std::vector<float> by_place)
      : codes(std::move(ascending)), children(codes.size() + 2), scales(std::move(by_place)) {
    for (std::size_t stem = 0, at = 0; stem < children.size(); ++stem) {
      while (at < codes.size() && codes[at] >> kCharacterBits < Index(stem)) ++at;
      children[stem] = Index(at);
    }
  }

  // The distinct n-grams of a word with its marks, ascending.
  void find(const std::u32string& word, std::vector<std::int32_t>& places) const {
    const auto character = [&](std::size_t at) {
      return at == 0 ? kStart : at > word.size() ? kEnd : word[at - 1];
    };
    places.clear();
    for (std::size_t first = 0; first < word.size() + 2; ++first) {
      Index place = -1;
      for (std::size_t at = first; at < word.size() + 2; ++at) {
        if ((place = extended(place, character(at))) < 0) break;
        if (scales[place] != 0) places.push_back(std::int32_t(place));
      }
    }
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
  }

  // The place of an n-gram that is one character longer, or −1. The empty one is at −1 too.
  Index extended(Index place, char32_t character) const {
    const std::int64_t code = (place + 1) << kCharacterBits | character;
    const std::int64_t* at = codes.data() + children[place + 1];
    Index count = children[place + 2] - children[place + 1];
    // A binary search without a branch to mispredict.
    for (; count > 1; count -= count / 2) at += at[count / 2] <= code ? count / 2 : 0;
    return count == 1 && *at == code ? at - codes.data() : -1;
  }

  // A row for each word: its n-grams' scales, divided by √(its characters).
  void features(const std::vector<std::u32string>& words, SparseOutput<float> out,
                int threads) const {
    std::vector<std::vector<std::int32_t>> found(words.size());
    parallel_ranges(Index(words.size()), kWordsInTask, threads, [&](Index begin, Index end, int) {
      std::vector<std::int32_t> places;
      for (Index i = begin; i < end; ++i) find(words[i], places), found[i] = places;
    });
    const std::vector<std::int64_t> no_entries(words.size() + 1);
    const SparseRows<float> rows{no_entries.data(), nullptr, nullptr, Index(words.size())};
    derive_rows(rows, out, threads, [&](Index i, int, const auto& emit) {
      const float weight = 1 / std::sqrt(float(std::max<std::size_t>(words[i].size(), 1)));
      for (const Index place : found[i]) emit(place, [&] { return weight * scales[place]; });
    });
  }

  // Each word's sum of its n-grams' effects, scaled to `length`. It is zero unless one of them
  // `is_telling`. Returns how many words that left at zero.
  Index infer(const std::vector<std::u32string>& words, Table<float> effects,
              const bool* is_telling, double length, float* out, int threads) const {
    std::atomic<Index> unknown{0};
    parallel_ranges(Index(words.size()), kWordsInTask, threads, [&](Index begin, Index end, int) {
      std::vector<std::int32_t> places;
      std::vector<float> ones;
      for (Index i = begin; i < end; ++i) {
        float* vector = out + i * effects.columns;
        std::fill_n(vector, effects.columns, 0.0f);
        find(words[i], places);
        ones.resize(places.size(), 1);
        if (std::any_of(places.begin(), places.end(), [&](Index at) { return is_telling[at]; })) {
          const Index count = Index(places.size());
          kernels<float>().gather_sum(ones.data(), {places.data(), count, count}, effects, vector);
        }
        const double square =
            kernels<float>().dot({vector, nullptr}, {vector, nullptr}, effects.columns);
        const float factor = square > 0 ? float(length / std::sqrt(square)) : 0;
        kernels<float>().mix(factor, vector, 0, vector, effects.columns, vector);
        unknown += factor == 0;
      }
    });
    return unknown;
  }

  static constexpr Index kWordsInTask = 128;
};

}  // namespace exactvec::counting
