#include "bindings/arrays.hpp"
#include "interpolation/partition.hpp"

namespace exactvec::bindings {
namespace {

py::tuple interpolated_partition(const py::array& w, const py::array& v, int threads,
                                 bool gradient) {
  check_threads(threads);
  const double* rows = vector_of<const double>(w, "w");
  const double* columns = vector_of<const double>(v, "v");
  const Index n = w.shape(0), m = v.shape(0);
  py::array_t<double> log_z(n), grad_w(gradient ? n : 0), grad_v(gradient ? m : 0);
  const interpolation::ScalarPartition problem{rows,
                                               n,
                                               columns,
                                               m,
                                               log_z.mutable_data(),
                                               gradient ? grad_w.mutable_data() : nullptr,
                                               gradient ? grad_v.mutable_data() : nullptr};
  {
    py::gil_scoped_release release;
    interpolation::scalar_partition(problem, threads, check_signals);
  }
  if (!gradient) return py::make_tuple(log_z, py::none(), py::none());
  return py::make_tuple(log_z, grad_w, grad_v);
}

}  // namespace

void bind_interpolation(py::module_& module) {
  module.def("interpolated_partition", &interpolated_partition);
  module.def("interpolation_nodes", &interpolation::node_count);
}

}  // namespace exactvec::bindings
