// The choice of instruction set.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "kernels/kernels.hpp"

namespace exactvec {

// The ones this build has and this CPU can run, best first.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument for a name that is not among them. Not thread-safe.
void use_instruction_set(const std::string& name);

const std::string& instruction_set();
const KernelSet& kernel_set();

template <typename Real>
const Kernels<Real>& kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernel_set().single;
  } else {
    return kernel_set().twice;
  }
}

template <typename Real>
Upcoming upcoming(const Real* first, Index count) {
  return {first, count * Index(sizeof(Real))};
}

}  // namespace exactvec
