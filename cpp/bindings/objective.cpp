#include <optional>

#include "bindings/sparse_arrays.hpp"
#include "objective/clusters.hpp"
#include "objective/sgns_link.hpp"
#include "objective/softmax_link.hpp"
#include "objective/winner_link.hpp"

namespace exactvec::bindings {
namespace {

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
    const auto& [grad_words, grad_anchors, grad_bias] = *out;
    require(grad_bias.has_value() == bias.has_value(), "a bias and its gradient go together");
    gradients = {matrix_of<Real>(grad_words, "word gradient", words.rows, words.columns).data,
                 matrix_of<Real>(grad_anchors, "context gradient", count(), words.columns).data,
                 bias ? vector_of<Real>(*grad_bias, "bias gradient", count()) : nullptr};
  }

  Index count() const { return anchors.vectors.rows; }

  SparseRows<Real> entries(const SparseArrays& arrays, Index columns) const {
    return sparse_rows_of<Real>(arrays, words.rows, columns, threads);
  }

  double run(const Link<Real>& link, Index shard_blocks) const {
    require(shard_blocks > 0, "a shard needs a block");
    shard_blocks = std::min(shard_blocks, words.rows);
    py::gil_scoped_release released;
    return tile_loop(words, anchors, link, gradients, shard_blocks, threads, check_signals);
  }
};

double softmax(const py::array& words, const py::array& contexts, const Optional& bias,
               const SparseArrays& counts, const py::array& row_sums,
               const py::array& log_partition, const std::optional<GradientArrays>& out,
               Index shard_blocks, int threads) {
  return with_real_type(words, [&](auto real) {
    using Real = decltype(real);
    const Tiles<Real> tiles(words, contexts, bias, out, threads);
    const Index rows = tiles.words.rows;
    return tiles.run(
        SoftmaxLink<Real>{tiles.entries(counts, tiles.count()),
                          vector_of<const double>(row_sums, "row sums", rows), tiles.count(),
                          out.has_value(), vector_of<double>(log_partition, "log partition", rows)},
        shard_blocks);
  });
}

double far_softmax(const py::array& words, const py::array& anchors, const py::array& anchor_bias,
                   Index exact, const SparseArrays& log_unseen, const py::array& row_sums,
                   const py::array& log_partition, const GradientArrays& out, Index shard_blocks,
                   int threads) {
  return with_real_type(words, [&](auto real) {
    using Real = decltype(real);
    Tiles<Real> tiles(words, anchors, anchor_bias, out, threads);
    tiles.anchors.end_with_spread = true;
    const Index rows = tiles.words.rows, dim = tiles.words.columns;
    require(exact >= 0 && exact < tiles.count() - dim, "the anchors hold no cluster");
    const std::vector<std::int64_t> no_entries(rows + 1);
    return tiles.run(SoftmaxLink<Real>{{no_entries.data(), nullptr, nullptr, rows},
                                       vector_of<const double>(row_sums, "row sums", rows),
                                       exact,
                                       true,
                                       vector_of<double>(log_partition, "log partition", rows),
                                       tiles.count() - exact - dim,
                                       dim,
                                       tiles.entries(log_unseen, tiles.count() - dim)},
                     shard_blocks);
  });
}

void bound_add_cluster_gradient(const py::array& out, const py::array& contexts,
                                const py::array& clusters, const py::array& masses,
                                const py::array& grad_first, const py::array& grad_second,
                                int threads) {
  check_threads(threads);
  with_real_type(contexts, [&](auto real) {
    using Real = decltype(real);
    const auto c = filled_matrix_of<const Real>(contexts, "contexts");
    const auto first = matrix_of<const Real>(grad_first, "first moments", kAnySize, c.columns);
    const auto second = matrix_of<const Real>(grad_second, "second moment", c.columns, c.columns);
    const auto* labels = indices_of(clusters, "clusters", c.rows, 0, first.rows);
    const double* weights = vector_of<const double>(masses, "masses", c.rows);
    Real* to = matrix_of<Real>(out, "out", c.rows, c.columns).data;
    py::gil_scoped_release released;
    add_cluster_gradient(c, labels, weights, first.data, second.data, to, threads);
  });
}

double sgns(const py::array& words, const py::array& contexts, const SparseArrays& counts,
            const py::array& negatives, const py::array& noise, const GradientArrays& out,
            Index shard_blocks, int threads) {
  return with_real_type(words, [&](auto real) {
    using Real = decltype(real);
    const Tiles<Real> tiles(words, contexts, std::nullopt, out, threads);
    return tiles.run(
        SgnsLink<Real>{tiles.entries(counts, tiles.count()),
                       vector_of<const double>(negatives, "negatives", tiles.words.rows),
                       vector_of<const Real>(noise, "noise", tiles.count())},
        shard_blocks);
  });
}

py::array highest_logits(const py::array& words, const py::array& contexts, const py::array& bias,
                         int threads) {
  return with_real_type(words, [&](auto real) -> py::array {
    using Real = decltype(real);
    const Tiles<Real> tiles(words, contexts, bias, std::nullopt, threads);
    require(tiles.count() <= 1 << 24, "too many contexts for a float to number");
    py::array_t<std::int32_t> winners(tiles.words.rows);
    tiles.run(WinnerLink<Real>{winners.mutable_data()}, tiles.words.rows);
    return winners;
  });
}

}  // namespace

void bind_objective(py::module_& module) {
  module.attr("BLOCK_ROWS") = kBlockRows;
  module.def("softmax", &softmax);
  module.def("far_softmax", &far_softmax);
  module.def("add_cluster_gradient", &bound_add_cluster_gradient);
  module.def("sgns", &sgns);
  module.def("highest_logits", &highest_logits);
}

}  // namespace exactvec::bindings
