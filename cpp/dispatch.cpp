#include "dispatch.hpp"

#include <stdexcept>

namespace exactvec {

extern const KernelSet kernels_avx512, kernels_avx2, kernels_baseline;

namespace {

struct Choice {
  std::string name;
  const KernelSet* set;
};

std::vector<Choice> choices() {
  std::vector<Choice> found;
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    found.push_back({"avx512", &kernels_avx512});
  }
  if (avx2) found.push_back({"avx2", &kernels_avx2});
#endif
#ifdef __aarch64__
  found.push_back({"neon", &kernels_baseline});  // Every 64-bit Arm CPU has it.
#else
  found.push_back({"baseline", &kernels_baseline});
#endif
  return found;
}

Choice chosen = choices().front();

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Choice& choice : choices()) names.push_back(choice.name);
  return names;
}

void use_instruction_set(const std::string& name) {
  std::string known;
  for (const Choice& choice : choices()) {
    if (choice.name == name) {
      chosen = choice;
      return;
    }
    known += " " + choice.name;
  }
  throw std::invalid_argument("EXACTVEC_ISA is \"" + name + "\"; this CPU can run:" + known);
}

const std::string& instruction_set() { return chosen.name; }
const KernelSet& kernel_set() { return *chosen.set; }

}  // namespace exactvec
