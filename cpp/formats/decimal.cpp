#include "formats/decimal.hpp"

#include <charconv>
#include <cmath>

#include "parallel.hpp"

namespace exactvec {
namespace {

constexpr Index kLongestNumber = 24;  // -2.2250738585072014e-308
constexpr Index kNumbersInPiece = 4096;
// Room for a usual number and its part of a key, so that a piece seldom has to grow.
template <typename Real>
constexpr Index kUsualBytes = 3 * sizeof(Real) + 1;

char* write_number(double value, char* text) {
  return std::to_chars(text, text + kLongestNumber, value).ptr;
}

char* write_number(float value, char* text) {
  // Python reads a float by way of a double, and so misreads the shortest form of this one.
  if (std::abs(value) == 7.038531e-26f) return write_number(static_cast<double>(value), text);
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
