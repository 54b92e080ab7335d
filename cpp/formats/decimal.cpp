#include "formats/decimal.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "parallel.hpp"

namespace exactvec {
namespace {

constexpr Index kLongestNumber = 24;  // -2.2250738585072014e-308
constexpr Index kNumbersInPiece = 4096;
// Room for a usual number and its share of a key, so that a piece seldom has to grow.
template <typename Real>
constexpr Index kUsualBytes = 3 * sizeof(Real) + 1;

// Nearly every coordinate lies in [2^-13, 8). There a float needs at most 11 decimals, and its
// product with 10^11 is exact in a double, which allows a path far cheaper than std::to_chars.
constexpr int kLeastExponent = -13;
constexpr int kExponents = 16;
constexpr int kMostDecimals = 11;
constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

// The coarsest decimal grid that has a point for each float of one exponent.
struct Grid {
  int decimals = 0;
  double scale = 1;                     // 10^decimals
  double spacing = 1;                   // between floats, in steps of the grid: from 1 to 10
  std::int64_t step = 100'000'000'000;  // in units of 10^-11
};

constexpr auto kGrids = [] {
  std::array<Grid, kExponents> grids{};
  for (int i = 0; i < kExponents; ++i) {
    Grid grid;
    grid.spacing /= static_cast<double>(std::int64_t{1} << (kFractionBits - kLeastExponent - i));
    while (grid.spacing < 1) {
      grid = {grid.decimals + 1, grid.scale * 10, grid.spacing * 10, grid.step / 10};
    }
    grids[i] = grid;
  }
  return grids;
}();
static_assert(kGrids[0].decimals == kMostDecimals);

constexpr auto kFourDigits = [] {
  std::array<std::array<char, 4>, 10000> table{};
  for (int value = 0; value < 10000; ++value) {
    for (int place = 3, rest = value; place >= 0; --place, rest /= 10) {
      table[value][place] = static_cast<char>('0' + rest % 10);
    }
  }
  return table;
}();

// At most one point of the next coarser grid rounds to `size`. If there is one, it is the shortest
// form; otherwise the nearest point of this grid is.
char* write_on_grid(float size, const Grid& grid, char* text) {
  const double exact = size * grid.scale;
  const std::int64_t fine = static_cast<std::int64_t>(exact + 0.5);
  const std::int64_t coarse = (static_cast<std::int64_t>(exact) + 5) / 10 * 10;
  const bool is_coarse = 2 * std::abs(static_cast<double>(coarse) - exact) < grid.spacing;
  const std::uint64_t digits = (fine + is_coarse * (coarse - fine)) * grid.step;
  const auto& leading = kFourDigits[digits / 100'000'000];
  const std::uint32_t rest = digits % 100'000'000;
  std::memcpy(text + 1, &leading, 4);
  std::memcpy(text + 5, &kFourDigits[rest / 10'000], 4);
  std::memcpy(text + 9, &kFourDigits[rest % 10'000], 4);
  text[0] = leading[0];
  text[1] = '.';
  char* end = text + 2 + grid.decimals - is_coarse;
  while (end[-1] == '0') --end;
  return end - (end[-1] == '.');
}

char* write_number(double value, char* text) {
  return std::to_chars(text, text + kLongestNumber, value).ptr;
}

char* write_number(float value, char* text) {
  const float size = std::abs(value);
  std::uint32_t bits;
  std::memcpy(&bits, &size, sizeof bits);
  const std::uint32_t grid = (bits >> kFractionBits) - (kExponentBias + kLeastExponent);
  // Below a power of two the floats are twice as dense, which the grid does not know.
  const bool is_power_of_two = bits % (1u << kFractionBits) == 0;
  if (grid < kExponents && !is_power_of_two) {
    *text = '-';
    return write_on_grid(size, kGrids[grid], text + (value < 0));
  }
  // Python reads a float by way of a double, and so misreads the shortest form of this one.
  if (size == 7.038531e-26f) return write_number(static_cast<double>(value), text);
  return std::to_chars(text, text + kLongestNumber, value).ptr;
}

}  // namespace

template <typename Real>
std::vector<std::string> decimal_lines(const std::vector<std::string>& prefixes,
                                       Matrix<const Real> rows, char separator, int threads) {
  const Index piece_rows = ceil_div(kNumbersInPiece, rows.columns);
  std::vector<std::string> pieces(ceil_div(rows.rows, piece_rows));
  parallel_ranges(rows.rows, piece_rows, threads, [&](Index begin, Index end, int) {
    std::string& piece = pieces[begin / piece_rows];
    piece.reserve((end - begin) * rows.columns * kUsualBytes<Real>);
    std::vector<char> numbers(rows.columns * (kLongestNumber + 1));
    for (Index i = begin; i < end; ++i) {
      char* text = numbers.data();
      for (const Real *x = rows.data + i * rows.columns, *last = x + rows.columns; x != last; ++x) {
        text = write_number(*x, text);
        *text++ = separator;
      }
      text[-1] = '\n';
      piece.append(prefixes[i]).append(numbers.data(), text - numbers.data());
    }
  });
  return pieces;
}

template std::vector<std::string> decimal_lines(const std::vector<std::string>&,
                                                Matrix<const float>, char, int);
template std::vector<std::string> decimal_lines(const std::vector<std::string>&,
                                                Matrix<const double>, char, int);

}  // namespace exactvec
