// Vectors as decimal text.
#pragma once

#include <string>
#include <vector>

#include "common.hpp"

namespace exactvec {

// One line for each row: its prefix, then its numbers with `separator` between them, each in the
// fewest digits that read back to the same bits. The text comes in pieces, in order.
template <typename Real>
std::vector<std::string> decimal_lines(const std::vector<std::string>& prefixes,
                                       Matrix<const Real> rows, char separator, int threads);

}  // namespace exactvec
