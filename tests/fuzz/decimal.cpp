// For libFuzzer: any bits, written as a number, must read back the same by way of a double.
#include "formats/decimal.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>

namespace {

template <typename Real>
void round_trip(const std::uint8_t* data, std::size_t size) {
  std::vector<Real> values(size / sizeof(Real));
  if (values.empty()) return;
  std::memcpy(values.data(), data, values.size() * sizeof(Real));
  const exactvec::Matrix<const Real> row{values.data(), 1, exactvec::Index(values.size())};
  std::string line = exactvec::decimal_lines({""}, row, ' ', 1).front();
  char* at = line.data();
  for (const Real value : values) {
    const Real read = Real(std::strtod(at, &at));
    if (std::isnan(value) ? !std::isnan(read) : std::memcmp(&read, &value, sizeof read))
      std::abort();
  }
  if (std::strcmp(at, "\n") != 0) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  round_trip<float>(data, size);
  round_trip<double>(data, size);
  return 0;
}
