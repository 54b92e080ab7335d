#include <optional>

#include "bindings/sparse_arrays.hpp"
#include "objective/clusters.hpp"
#include "objective/observed_terms.hpp"
#include "objective/sgns_link.hpp"
#include "objective/softmax_link.hpp"
#include "objective/winner_link.hpp"

namespace exactvec::bindings {
namespace {

using Optional = std::optional<py::array>;
// For W, for the anchors or contexts, and for their bias.
using GradientArrays = std::tuple<py::array, py::array, Optional>;

// The arguments that every use of the tile loop has.
template <typename Real>
struct Tiles {
  Matrix<const Real> words;
  Anchors<Real> anchors;
  Gradients<Real> gradients = {};
  int threads;

  Tiles(const py::array& word_array, const py::array& anchor_array, const Optional& bias,
        const std::optional<GradientArrays>& out, int thread_count)
      : words(filled_matrix_of<const Real>(word_array, "words")), threads(thread_count) {
    check_threads(threads);
    anchors.vectors =
        filled_matrix_of<const Real>(anchor_array, "contexts", kAnySize, words.columns);
    anchors.bias = bias ? vector_of<const Real>(*bias, "bias", count()) : nullptr;
    if (!out) return;
    const auto& [of_words, of_anchors, of_bias] = *out;
    require(of_bias.has_value() == bias.has_value(), "a bias and its gradient go together");
    gradients = {matrix_of<Real>(of_words, "word gradient", words.rows, words.columns).data,
                 matrix_of<Real>(of_anchors, "context gradient", count(), words.columns).data,
                 bias ? vector_of<Real>(*of_bias, "bias gradient", count()) : nullptr};
  }

  Index count() const { return anchors.vectors.rows; }

  SparseRows<Real> entries(const SparseArrays& arrays, Index columns) const {
    return sparse_rows_of<Real>(arrays, words.rows, columns, threads);
  }

  SoftmaxLink<Real> softmax(const SparseArrays& counts, const py::array& row_sums, Index exact,
                            const py::array& log_partition) const {
    return {entries(counts, exact), vector_of<const double>(row_sums, "row sums", words.rows),
            exact, gradients.words != nullptr,
            vector_of<double>(log_partition, "log partition", words.rows)};
  }

  double run(const Link<Real>& link) const {
    py::gil_scoped_release released;
    return tile_loop(words, anchors, link, gradients, threads, check_signals);
  }
};

double softmax(const py::array& words, const py::array& contexts, const Optional& bias,
               const SparseArrays& counts, const py::array& row_sums,
               const py::array& log_partition, const std::optional<GradientArrays>& out,
               int threads) {
  return with_real_type(words, [&](auto real) {
    const Tiles<decltype(real)> tiles(words, contexts, bias, out, threads);
    return tiles.run(tiles.softmax(counts, row_sums, tiles.count(), log_partition));
  });
}

double far_softmax(const py::array& words, const py::array& anchors, const py::array& anchor_bias,
                   const py::array& gammas, Index exact, const SparseArrays& counts,
                   const SparseArrays& log_unseen, const py::array& contexts, const py::array& bias,
                   const SparseArrays& observed, const py::array& row_sums,
                   const py::array& log_partition, const GradientArrays& anchor_out,
                   const GradientArrays& context_out, const py::array& gamma_out, int threads) {
  return with_real_type(words, [&](auto real) {
    using Real = decltype(real);
    const Tiles<Real> tiles(words, anchors, anchor_bias, anchor_out, threads);
    const Tiles<Real> all(words, contexts, bias, context_out, threads);
    const Index dim = tiles.words.columns;
    require(exact >= 0 && exact < tiles.count() - dim, "the anchors hold no cluster");
    SoftmaxLink<Real> link = tiles.softmax(counts, row_sums, exact, log_partition);
    link.dim = dim;
    link.clusters = tiles.count() - exact - dim;
    link.log_unseen = tiles.entries(log_unseen, exact + link.clusters);
    const Stretches<Real> stretches(vector_of<const Real>(gammas, "stretches", link.clusters),
                                    exact, link.clusters, tiles.words.rows);
    link.stretches = &stretches;
    Real* of_gammas = vector_of<Real>(gamma_out, "stretch gradient", link.clusters);
    ObservedTerms<Real> terms(all.entries(observed, all.count()), all.words, all.anchors.vectors);

    py::gil_scoped_release released;
    double value = terms.evaluate(all.anchors.bias, link.log_partition, threads);
    value +=
        tile_loop<Real>(tiles.words, tiles.anchors, link, tiles.gradients, threads, check_signals);
    stretches.write_gradients(tiles.gradients.bias, of_gammas);
    terms.differentiate(link.row_sums, link.log_partition, all.gradients, threads);
    return value;
  });
}

void add_cluster_gradient(const py::array& contexts, const py::array& slots,
                          const py::array& cluster_shares, const py::array& far_shares,
                          const py::array& mean_pulls, const py::array& anchors,
                          const py::array& anchor_gradient, const py::array& anchor_bias_gradient,
                          const py::array& context_gradient, const py::array& bias_gradient,
                          int threads) {
  check_threads(threads);
  with_real_type(contexts, [&](auto real) {
    using Real = decltype(real);
    const auto c = filled_matrix_of<const Real>(contexts, "contexts");
    const auto a = matrix_of<const Real>(anchors, "anchors", kAnySize, c.columns);
    const Clusters<Real> clusters{c,
                                  indices_of(slots, "slots", c.rows, 0, a.rows - c.columns),
                                  vector_of<const Real>(cluster_shares, "cluster shares", c.rows),
                                  vector_of<const Real>(far_shares, "far shares", c.rows),
                                  vector_of<const Real>(mean_pulls, "mean pulls", c.rows),
                                  a};
    const Real* of_anchors =
        matrix_of<const Real>(anchor_gradient, "anchor gradient", a.rows, a.columns).data;
    const Real* of_anchor_bias =
        vector_of<const Real>(anchor_bias_gradient, "anchor bias gradient", a.rows);
    Real* of_contexts =
        matrix_of<Real>(context_gradient, "context gradient", c.rows, c.columns).data;
    Real* of_bias = vector_of<Real>(bias_gradient, "bias gradient", c.rows);
    py::gil_scoped_release released;
    clusters.add_gradient(of_anchors, of_anchor_bias, of_contexts, of_bias, threads);
  });
}

py::array bound_mean_dots(const py::array& contexts, const py::array& slots, const py::array& means,
                          int threads) {
  check_threads(threads);
  return with_real_type(contexts, [&](auto real) -> py::array {
    using Real = decltype(real);
    const auto c = filled_matrix_of<const Real>(contexts, "contexts");
    const auto m = matrix_of<const Real>(means, "means", kAnySize, c.columns);
    const std::int32_t* of_contexts = indices_of(slots, "slots", c.rows, 0, m.rows);
    py::array_t<double> dots(c.rows);
    double* out = dots.mutable_data();
    {
      py::gil_scoped_release released;
      mean_dots(c, of_contexts, m.data, out, threads);
    }
    return dots;
  });
}

double sgns(const py::array& words, const py::array& contexts, const SparseArrays& counts,
            const py::array& negatives, const py::array& shares, const GradientArrays& out,
            int threads) {
  return with_real_type(words, [&](auto real) {
    using Real = decltype(real);
    const Tiles<Real> tiles(words, contexts, std::nullopt, out, threads);
    return tiles.run(
        SgnsLink<Real>{tiles.entries(counts, tiles.count()),
                       vector_of<const double>(negatives, "negatives", tiles.words.rows),
                       vector_of<const Real>(shares, "shares", tiles.count())});
  });
}

py::array highest_logits(const py::array& words, const py::array& contexts, const py::array& bias,
                         int threads) {
  return with_real_type(words, [&](auto real) -> py::array {
    using Real = decltype(real);
    const Tiles<Real> tiles(words, contexts, bias, std::nullopt, threads);
    require(tiles.count() <= 1 << 24, "too many contexts for a float to number");
    py::array_t<std::int32_t> winners(tiles.words.rows);
    tiles.run(WinnerLink<Real>{winners.mutable_data()});
    return winners;
  });
}

}  // namespace

void bind_objective(py::module_& module) {
  module.def("softmax", &softmax);
  module.def("far_softmax", &far_softmax);
  module.def("add_cluster_gradient", &add_cluster_gradient);
  module.def("mean_dots", &bound_mean_dots);
  module.def("sgns", &sgns);
  module.def("highest_logits", &highest_logits);
}

}  // namespace exactvec::bindings
