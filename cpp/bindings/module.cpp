// Each bind_ function checks its arguments, views them, releases the GIL and calls plain C++.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdlib>

#include "dispatch.hpp"
#include "parallel.hpp"

namespace exactvec::bindings {

void bind_linalg(pybind11::module_& module);
void bind_objective(pybind11::module_& module);
void bind_entries(pybind11::module_& module);
void bind_pairs(pybind11::module_& module);
void bind_counting(pybind11::module_& module);
void bind_formats(pybind11::module_& module);
void bind_interpolation(pybind11::module_& module);
void bind_recommend(pybind11::module_& module);

}  // namespace exactvec::bindings

PYBIND11_MODULE(_core, module) {
  using namespace exactvec;
  make_fork_safe();
  const char* requested = std::getenv("EXACTVEC_ISA");
  if (requested && *requested) use_instruction_set(requested);

  module.def("has_openmp", &has_openmp);
  module.def("instruction_set", &instruction_set);
  module.def("instruction_sets", &instruction_sets);
  module.def("use_instruction_set", &use_instruction_set);
  module.def("peak_loop", [](Index rounds) {
    pybind11::gil_scoped_release released;
    return kernel_set().peak_loop(rounds);
  });
  bindings::bind_linalg(module);
  bindings::bind_objective(module);
  bindings::bind_entries(module);
  bindings::bind_pairs(module);
  bindings::bind_interpolation(module);
  bindings::bind_counting(module);
  bindings::bind_formats(module);
  bindings::bind_recommend(module);
}
