#include "objective/pairs.hpp"

#include "bindings/sparse_arrays.hpp"

namespace exactvec::bindings {
namespace {

template <typename Real>
ExactPairs<Real> exact_pairs_of(const SparseArrays& terms, const Optional& counts, Index rows,
                                Index columns, int threads) {
  check_threads(threads);
  return {sparse_rows_of<Real>(terms, rows, columns, threads),
          counts ? vector_of<const Real>(*counts, "counts", std::get<2>(terms).size()) : nullptr};
}

double bound_exponentiate_pairs(const SparseArrays& terms, const Optional& counts,
                                const py::array& words, const py::array& contexts,
                                const py::array& masses, const py::array& block_rows,
                                const py::array& block_columns, const py::array& sums,
                                int threads) {
  return with_real_type(words, [&](auto real) {
    using Real = decltype(real);
    const auto w = filled_matrix_of<const Real>(words, "words");
    const auto c = table_of<Real>(contexts, "contexts", w.columns);
    const auto pairs = exact_pairs_of<Real>(terms, counts, w.rows, c.rows, threads);
    const DenseBlock block{vector_of<const bool>(block_rows, "the block's rows", w.rows),
                           vector_of<const bool>(block_columns, "the block's columns", c.rows)};
    const double* by_column = vector_of<const double>(masses, "masses", c.rows);
    Real* out = vector_of<Real>(std::get<2>(terms), "terms");
    double* by_row = vector_of<double>(sums, "sums", w.rows);
    py::gil_scoped_release released;
    return exponentiate_pairs(pairs, w.data, c, by_column, block, out, by_row, threads);
  });
}

void bound_add_pair_gradient(const py::array& out, const SparseArrays& terms,
                             const Optional& counts, const py::array& contexts, double count_factor,
                             const py::array& row_rates, const py::array& column_rates,
                             int threads) {
  with_real_type(out, [&](auto real) {
    using Real = decltype(real);
    const auto to = filled_matrix_of<Real>(out, "out");
    const auto c = table_of<Real>(contexts, "contexts", to.columns);
    const auto pairs = exact_pairs_of<Real>(terms, counts, to.rows, c.rows, threads);
    const double* by_row = matrix_of<const double>(row_rates, "row rates", to.rows, 2).data;
    const double* by_column = matrix_of<const double>(column_rates, "column rates", c.rows, 2).data;
    py::gil_scoped_release released;
    add_pair_gradient(pairs, c, count_factor, by_row, by_column, to.data, threads);
  });
}

py::tuple bound_new_pairs(const py::array& found, const SparseArrays& held, Index columns,
                          bool mirrored, const py::function& allocate, int threads) {
  check_columns(columns);
  return with_real_rows(held, columns, threads, [&](auto real, auto rows) {
    require(!mirrored || rows.rows == columns, "only a square matrix can be mirrored");
    const auto partners = index_rows_of(found, "found", rows.rows, columns);
    return derived<decltype(real)>(rows.rows, allocate, [&](const auto& out) {
      new_pairs(partners, rows, columns, mirrored, out, threads);
    });
  });
}

py::tuple bound_log_unseen_fractions(const std::vector<SparseArrays>& parts,
                                     const py::array& wanted, const py::array& slots,
                                     const py::array& fractions, const py::function& allocate,
                                     int threads) {
  check_threads(threads);
  const Index rows = wanted.size(), columns = slots.size();
  require(!parts.empty() && columns > 0, "there are no pairs");
  const bool* is_wanted = vector_of<const bool>(wanted, "wanted");
  const auto* anchor_of = indices_of(slots, "slots", columns, 0, columns);
  const Index anchors = *std::max_element(anchor_of, anchor_of + columns) + 1;
  const double* fraction = vector_of<const double>(fractions, "fractions", columns);
  return with_real_type(std::get<2>(parts.front()), [&](auto real) {
    using Real = decltype(real);
    std::vector<SparseRows<Real>> views;
    for (const auto& part : parts)
      views.push_back(sparse_rows_of<Real>(part, rows, columns, threads));
    return derived<Real>(rows, allocate, [&](const auto& out) {
      log_unseen_fractions(views, is_wanted, anchor_of, fraction, anchors, out, threads);
    });
  });
}

}  // namespace

void bind_pairs(py::module_& module) {
  module.def("exponentiate_pairs", &bound_exponentiate_pairs);
  module.def("add_pair_gradient", &bound_add_pair_gradient);
  module.def("new_pairs", &bound_new_pairs);
  module.def("log_unseen_fractions", &bound_log_unseen_fractions);
}

}  // namespace exactvec::bindings
