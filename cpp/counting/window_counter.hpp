// word2vec's window counts, with its subsampling taken in expectation.
//
// Two tokens a and b count s_a · s_b · E[f(K)], where s is the chance of surviving, K the number of
// survivors between them and f the window's profile.
#pragma once

#include <vector>

#include "buffer.hpp"
#include "counting/row_source.hpp"

namespace exactvec::counting {

struct Window {
  std::vector<double> profile;  // f(0), f(1), ..., in levels: E[f(K)] is rounded to a whole level.
  Index least_level;            // A walk from a token stops below this level,
  Index reach;                  // or after this many tokens.
  double counts_per_level;
  bool left;
  bool right;
};

// Part of a corpus. Rows are made for the tokens in [first, last); the rest is only their context.
struct Chunk {
  const std::int32_t* ids;
  const float* gains;  // If not null, each pair is multiplied by that of its earlier token.
  Index length;
  Index first;
  Index last;
};

class WindowCounter final : public RowSource {
 public:
  WindowCounter(const Chunk& chunk, std::vector<double> survival, Window window, int threads);

 private:
  struct Pending;

  void build_index(int threads);
  Index most_additions(Index row) const override;
  void add_row(Index row, RowSums& sums) const override;
  void walk(Index centre, int step, std::vector<double>& storage, Pending& pending,
            RowSums& sums) const;
  double survival(Index place) const;
  Index level_between(Index a, Index b) const;

  Chunk chunk_;
  std::vector<double> survival_;
  Window window_;  // Its profile is padded with zeros.
  std::size_t width_;
  // Key k stands at places_[indptr_[k]], ..., places_[indptr_[k + 1] - 1].
  std::vector<std::int32_t> indptr_;
  Buffer<std::int32_t> places_;
};

}  // namespace exactvec::counting
