#include <limits>

#include "bindings/sparse_arrays.hpp"
#include "recommend/neighbours.hpp"
#include "recommend/top_items.hpp"

namespace exactvec::bindings {
namespace {

py::tuple bound_count_neighbours(const py::array& indptr, const py::array& indices,
                                 const py::array& weights, const py::array& profile,
                                 const py::array& column_factors, Index keep,
                                 const py::function& allocate, int threads) {
  check_threads(threads);
  const Index items = column_factors.size(), lists = weights.size();
  const auto* bounds = vector_of<const std::int64_t>(indptr, "indptr", lists + 1);
  require(bounds[0] == 0 && bounds[lists] == indices.size() &&
              std::is_sorted(bounds, bounds + lists + 1),
          "the lists' starts are out of order or out of range");
  require(std::max<Index>(lists, indices.size()) <= std::numeric_limits<std::int32_t>::max(),
          "the lists are too long");
  require(profile.size() % 2 == 1 && keep >= 0, "the profile must have a middle, and keep a count");
  const Neighbourhood rule{{bounds, indices_of(indices, "indices", kAnySize, 0, items),
                            vector_of<const double>(weights, "weights"), lists},
                           items,
                           vector_of<const double>(profile, "profile"),
                           profile.size() / 2,
                           vector_of<const double>(column_factors, "column factors"),
                           keep};
  return derived<float>(items, allocate, [&](const auto& out) {
    count_neighbours(rule, out, threads, check_signals);
  });
}

void bound_top_items(const py::array& queries, const SparseArrays& histories,
                     const py::array& panels, const py::array& offsets, Index size,
                     const std::vector<std::pair<SparseArrays, float>>& counts,
                     std::pair<float, float> mixture, bool exclude_own, const py::array& items,
                     const py::array& scores, int threads) {
  check_threads(threads);
  const auto rows = filled_matrix_of<const float>(queries, "queries");
  require(size > 0 && size <= offsets.size() && offsets.size() % kBlockRows == 0,
          "the offsets must fill whole panels that hold the items");
  const Index panel_rows = offsets.size() / kBlockRows * rows.columns;
  Scoring scoring{matrix_of<const float>(panels, "panels", panel_rows, kBlockRows),
                  vector_of<const float>(offsets, "offsets"),
                  mixture.first,
                  {},
                  mixture.second,
                  exclude_own};
  for (const auto& [arrays, weight] : counts) {
    const auto& [indptr, columns, values] = arrays;
    scoring.counts.push_back({{vector_of<const std::int64_t>(indptr, "indptr", size + 1),
                               vector_of<const std::int32_t>(columns, "columns"),
                               vector_of<const float>(values, "values", columns.size()), size},
                              columns.size(),
                              weight});
  }
  const auto own = sparse_rows_of<float>(histories, rows.rows, size, threads);
  const auto best = filled_matrix_of<std::int32_t>(items, "items", rows.rows);
  float* best_scores = matrix_of<float>(scores, "scores", best.rows, best.columns).data;
  py::gil_scoped_release released;
  top_items(rows, own, scoring, best, best_scores, threads, check_signals);
}

}  // namespace

void bind_recommend(py::module_& module) {
  module.def("count_neighbours", &bound_count_neighbours);
  module.def("top_items", &bound_top_items);
}

}  // namespace exactvec::bindings
