// Numbers the distinct tokens of a corpus in order of first appearance.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common.hpp"

namespace exactvec::counting {

// UTF-8 never uses these two bytes, so a token may hold any character.
constexpr unsigned char kTokenEnd = 0xFF;
constexpr unsigned char kLineEnd = 0xFE;
// In a sequence of ids, where windows stop.
constexpr std::int32_t kBreak = -1;

class TokenTable {
 public:
  // The id of each token, and kBreak for each kLineEnd. The block ends its last token.
  std::vector<std::int32_t> encode(std::string_view block, int threads);

  Index size() const { return static_cast<Index>(indptr_.size()) - 1; }
  Index text_size() const { return indptr_.back(); }
  std::string_view token(Index id) const {
    return {text_.data() + indptr_[id], static_cast<std::size_t>(indptr_[id + 1] - indptr_[id])};
  }

 private:
  static constexpr std::int32_t kAbsent = -2;
  struct Slot {
    std::uint64_t tag = 0;
    std::int32_t id = kAbsent;
  };
  struct Piece {
    std::vector<std::int32_t> ids;
    std::vector<std::pair<std::size_t, std::string_view>> absent;  // Their places in `ids`.
  };

  Piece look_up(std::string_view text) const;
  std::size_t home_of(std::uint64_t tag) const;
  std::size_t find(std::string_view token, std::uint64_t tag) const;
  std::int32_t insert(std::string_view token);
  void grow();

  std::string text_;
  std::vector<Index> indptr_{0};
  int slot_bits_ = 10;
  std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << slot_bits_);
};

}  // namespace exactvec::counting
