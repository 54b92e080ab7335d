#include "counting/token_table.hpp"

#include <cstring>
#include <limits>
#include <stdexcept>

#include "parallel.hpp"

namespace exactvec::counting {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

constexpr Index kPieceBytes = 1 << 16;
constexpr int kBatchTokens = 32;
constexpr std::size_t kLongestShortToken = 7;
constexpr std::uint64_t kLowBits = 0x0101010101010101;
constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// Eight bytes from `at`, padded with kTokenEnd.
std::uint64_t load(std::string_view text, std::size_t at) {
  std::uint64_t word = ~std::uint64_t{0};
  if (at + 8 <= text.size()) {
    std::memcpy(&word, text.data() + at, 8);
  } else {
    std::memcpy(&word, text.data() + at, text.size() - at);
  }
  return word;
}

// The first separator from `at`, or the end. Testing eight bytes at once avoids a mispredicted
// branch for each token: a separator is a zero byte in ~(word | kLowBits).
std::size_t token_end(std::string_view text, std::size_t at) {
  for (;; at += 8) {
    const std::uint64_t word = ~(load(text, at) | kLowBits);
    const std::uint64_t zeros = (word - kLowBits) & ~word & (kLowBits << 7);
    if (zeros != 0) return at + __builtin_ctzll(zeros) / 8;
  }
}

// A short token is its own tag, so most look-ups never touch the stored text. A long token's tag is
// its hash, with a top byte that no short one has.
std::uint64_t tag_of(std::string_view token, std::uint64_t first_bytes) {
  if (token.size() > kLongestShortToken) return std::hash<std::string_view>{}(token) >> 8;
  return first_bytes | (~std::uint64_t{0} << (8 * token.size()));
}

}  // namespace

// Threads only read the table. The few tokens that are new are added afterwards, in order.
std::vector<std::int32_t> TokenTable::encode(std::string_view block, int threads) {
  const auto cut = [&](Index at) {
    return at == 0 ? 0 : token_end(block, static_cast<std::size_t>(at));
  };
  const Index bytes = static_cast<Index>(block.size());
  std::vector<Piece> pieces(ceil_div(bytes, kPieceBytes));
  parallel_ranges(bytes, kPieceBytes, threads, [&](Index begin, Index end, int) {
    pieces[begin / kPieceBytes] = look_up(block.substr(cut(begin), cut(end) - cut(begin)));
  });
  std::vector<std::int32_t> ids;
  for (Piece& piece : pieces) {
    for (const auto& [place, token] : piece.absent) piece.ids[place] = insert(token);
    ids.insert(ids.end(), piece.ids.begin(), piece.ids.end());
  }
  return ids;
}

// Tokens are cut a batch ahead of being found, so that their slots are in the cache by then.
TokenTable::Piece TokenTable::look_up(std::string_view text) const {
  struct Cut {
    std::string_view token;
    std::uint64_t tag;
    bool ends_line;
  } batch[kBatchTokens];
  Piece piece;
  piece.ids.reserve(text.size() / 4);
  for (std::size_t at = 0; at < text.size();) {
    int count = 0;
    for (; count < kBatchTokens && at < text.size(); ++count) {
      const std::size_t end = token_end(text, at);
      const std::string_view token(text.data() + at, end - at);
      const bool ends_line = end < text.size() && static_cast<unsigned char>(text[end]) == kLineEnd;
      batch[count] = {token, tag_of(token, load(text, at)), ends_line};
      __builtin_prefetch(&slots_[home_of(batch[count].tag)]);
      at = end + 1;
    }
    for (const Cut* cut = batch; cut != batch + count; ++cut) {
      if (!cut->token.empty()) {
        piece.ids.push_back(slots_[find(cut->token, cut->tag)].id);
        if (piece.ids.back() == kAbsent)
          piece.absent.emplace_back(piece.ids.size() - 1, cut->token);
      }
      if (cut->ends_line) piece.ids.push_back(kBreak);
    }
  }
  return piece;
}

std::size_t TokenTable::home_of(std::uint64_t tag) const {
  return ((tag ^ (tag >> 29)) * kGoldenRatio) >> (64 - slot_bits_);
}

// The token's slot, or the empty one where it belongs.
std::size_t TokenTable::find(std::string_view wanted, std::uint64_t tag) const {
  for (std::size_t place = home_of(tag);; place = (place + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[place];
    if (slot.id == kAbsent) return place;
    if (slot.tag == tag && (wanted.size() <= kLongestShortToken || token(slot.id) == wanted)) {
      return place;
    }
  }
}

std::int32_t TokenTable::insert(std::string_view token) {
  if (2 * static_cast<std::size_t>(size()) >= slots_.size()) grow();
  const std::uint64_t tag = tag_of(token, load(token, 0));
  Slot& slot = slots_[find(token, tag)];
  if (slot.id == kAbsent) {
    if (size() == std::numeric_limits<std::int32_t>::max()) {
      throw std::length_error("the corpus has more than 2,147,483,647 distinct tokens");
    }
    text_.append(token);
    indptr_.push_back(static_cast<Index>(text_.size()));
    slot = {tag, static_cast<std::int32_t>(size() - 1)};
  }
  return slot.id;
}

void TokenTable::grow() {
  std::vector<Slot> old(2 * slots_.size());
  old.swap(slots_);
  ++slot_bits_;
  for (const Slot& slot : old) {
    if (slot.id != kAbsent) slots_[find(token(slot.id), slot.tag)] = slot;
  }
}

}  // namespace exactvec::counting
