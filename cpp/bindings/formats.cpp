#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "formats/decimal.hpp"

namespace exactvec::bindings {
namespace {

py::list format_lines(const std::vector<std::string>& prefixes, const py::array& rows,
                      char separator, int threads) {
  check_threads(threads);
  const auto pieces = with_real_type(rows, [&](auto real) {
    const auto view = matrix_of<const decltype(real)>(rows, "rows", prefixes.size());
    require(view.columns > 0, "rows must have a column");
    py::gil_scoped_release release;
    return decimal_lines(prefixes, view, separator, threads);
  });
  py::list result;
  for (const std::string& piece : pieces) result.append(py::bytes(piece));
  return result;
}

}  // namespace

void bind_formats(py::module_& module) { module.def("decimal_lines", &format_lines); }

}  // namespace exactvec::bindings
