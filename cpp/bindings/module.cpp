// Each bind_ function checks its arguments, views them, releases the GIL and calls plain C++.
#include <pybind11/pybind11.h>

#include "parallel.hpp"

namespace exactvec::bindings {

void bind_counting(pybind11::module_& module);
void bind_interpolation(pybind11::module_& module);

}  // namespace exactvec::bindings

PYBIND11_MODULE(_core, module) {
  using namespace exactvec;
  make_fork_safe();
  module.def("has_openmp", &has_openmp);
}
