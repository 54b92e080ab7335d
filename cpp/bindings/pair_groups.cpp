#include "objective/pair_groups.hpp"

#include <memory>
#include <variant>

#include "bindings/sparse_arrays.hpp"

namespace exactvec::bindings {
namespace {

// PairGroups of either type. One call may run at a time, since each may change the terms.
class AnyPairGroups {
 public:
  AnyPairGroups(Index rows, Index columns, bool triangle, const py::dtype& dtype)
      : rows_(rows), columns_(columns), triangle_(triangle) {
    require(rows > 0 && columns > 0 && columns <= std::numeric_limits<std::int32_t>::max() &&
                (!triangle || rows == columns),
            "pairs cannot have this shape");
    with_real_type(py::array(dtype, 0), [&](auto real) {
      groups_.emplace<PairGroups<decltype(real)>>(columns, triangle);
    });
  }

  Index size() {
    return visit<Index>([](auto& groups, auto) { return groups.size(); });
  }

  void append(const SparseArrays& arrays, const py::array& own, const py::array& row_floors,
              const py::array& column_floors, int threads) {
    check_threads(threads);
    visit<void>([&](auto& groups, auto real) {
      const auto source = sparse_rows_of<decltype(real)>(arrays, kAnySize, columns_, threads);
      require(source.rows <= rows_ - groups.rows(), "there are too many rows");
      const auto* owned = indices_of(own, "own", source.rows, -1, columns_);
      const double* of_rows = vector_of<const double>(row_floors, "row floors", source.rows);
      const double* of_columns = vector_of<const double>(column_floors, "column floors", columns_);
      py::gil_scoped_release released;
      groups.append(source, owned, of_rows, of_columns, threads);
    });
  }

  void set_extra(const py::array& extra, int threads) {
    const auto columns = index_rows_of(extra, "extra", rows_, columns_);
    visit_whole<void>(threads, [&](auto& groups, auto) {
      py::gil_scoped_release released;
      groups.set_extra(columns, threads);
    });
  }

  void take_logs(const py::array& row_factors, const py::array& column_factors, int threads) {
    const double *of_rows = by_row(row_factors), *of_columns = by_column(column_factors);
    visit_whole<void>(threads, [&](auto& groups, auto) {
      py::gil_scoped_release released;
      groups.take_logs(of_rows, of_columns, threads);
    });
  }

  py::array product(bool of_terms, bool transposed, const py::array& x, int threads) {
    return visit_whole<py::array>(threads, [&](auto& groups, auto real) -> py::array {
      using Real = decltype(real);
      const auto in = filled_matrix_of<const Real>(x, "x", transposed ? rows_ : columns_);
      const Index rows = transposed ? columns_ : rows_, dim = in.columns;
      py::array_t<Real> result({rows, dim});
      Real* out = result.mutable_data();
      {
        py::gil_scoped_release released;
        parallel_ranges(rows * dim, 1 << 16, threads, [&](Index begin, Index end, int) {
          std::fill(out + begin, out + end, Real(0));
        });
        groups.add_products(of_terms, dim, in.data, in.data,
                            triangle_ || !transposed ? out : nullptr,
                            triangle_ || transposed ? out : nullptr, threads);
      }
      return result;
    });
  }

  double exponentiate(const py::array& words, const py::array& contexts, const Optional& signs,
                      const py::array& masses, const py::array& block_rows,
                      const py::array& block_columns, const py::array& sums, int threads) {
    const DenseBlock block{vector_of<const bool>(block_rows, "the block's rows", rows_),
                           vector_of<const bool>(block_columns, "the block's columns", columns_)};
    const double* of_columns = by_column(masses);
    double* out = vector_of<double>(sums, "sums", rows_);
    return visit_whole<double>(threads, [&](auto& groups, auto real) {
      const auto logits = logits_of<decltype(real)>(words, contexts, signs);
      py::gil_scoped_release released;
      return groups.exponentiate(logits, of_columns, block, out, threads);
    });
  }

  void add_gradients(const py::array& words, const py::array& contexts, const Optional& signs,
                     const py::array& rates, const py::array& masses, const py::array& of_words,
                     const Optional& of_contexts, int threads) {
    const double *of_rows = by_row(rates), *of_columns = by_column(masses);
    visit_whole<void>(threads, [&](auto& groups, auto real) {
      using Real = decltype(real);
      const auto logits = logits_of<Real>(words, contexts, signs);
      const Index dim = logits.words.columns;
      Real* to_words = matrix_of<Real>(of_words, "word gradient", rows_, dim).data;
      Real* to_contexts =
          of_contexts ? matrix_of<Real>(*of_contexts, "context gradient", columns_, dim).data
                      : nullptr;
      require(triangle_ || to_words != to_contexts, "only a triangle's gradients may be one array");
      py::gil_scoped_release released;
      groups.add_gradients(logits, of_rows, of_columns, to_words, to_contexts, threads);
    });
  }

  py::tuple log_unseen_shares(const py::array& wanted, const py::array& slots,
                              const py::array& shares, const py::function& allocate, int threads) {
    const bool* is_wanted = vector_of<const bool>(wanted, "wanted", rows_);
    const auto* of_contexts = indices_of(slots, "slots", columns_, 0, columns_);
    const Index anchors = *std::max_element(of_contexts, of_contexts + columns_) + 1;
    const double* share = by_column(shares);
    return visit_whole<py::tuple>(threads, [&](auto& groups, auto real) {
      return derived<decltype(real)>(rows_, allocate, [&](const auto& out) {
        groups.log_unseen_shares(is_wanted, of_contexts, share, anchors, out, threads);
      });
    });
  }

 private:
  // Calls body(groups, Real{}).
  template <typename Result, typename Body>
  Result visit(const Body& body) {
    require(!busy_.exchange(true), "these pairs are in use");
    const std::shared_ptr<void> turn(nullptr, [this](void*) { busy_ = false; });
    if (auto* narrow = std::get_if<PairGroups<float>>(&groups_)) return body(*narrow, float{});
    return body(std::get<PairGroups<double>>(groups_), double{});
  }

  template <typename Result, typename Body>
  Result visit_whole(int threads, const Body& body) {
    check_threads(threads);
    return visit<Result>([&](auto& groups, auto real) {
      require(groups.rows() == rows_, "some rows have not been appended");
      return body(groups, real);
    });
  }

  const double* by_row(const py::array& array) const {
    return vector_of<const double>(array, "the rows' numbers", rows_);
  }
  const double* by_column(const py::array& array) const {
    return vector_of<const double>(array, "the columns' numbers", columns_);
  }

  template <typename Real>
  Logits<Real> logits_of(const py::array& words, const py::array& contexts,
                         const Optional& signs) const {
    const auto w = filled_matrix_of<const Real>(words, "words", rows_);
    return {w, matrix_of<const Real>(contexts, "contexts", columns_, w.columns),
            signs ? vector_of<const Real>(*signs, "signs", w.columns) : nullptr};
  }

  const Index rows_, columns_;
  const bool triangle_;
  std::variant<std::monostate, PairGroups<float>, PairGroups<double>> groups_;
  std::atomic<bool> busy_{false};
};

}  // namespace

void bind_pair_groups(py::module_& module) {
  py::class_<AnyPairGroups>(module, "PairGroups")
      .def(py::init<Index, Index, bool, const py::dtype&>())
      .def("size", &AnyPairGroups::size)
      .def("append", &AnyPairGroups::append)
      .def("set_extra", &AnyPairGroups::set_extra)
      .def("take_logs", &AnyPairGroups::take_logs)
      .def("product", &AnyPairGroups::product)
      .def("exponentiate", &AnyPairGroups::exponentiate)
      .def("add_gradients", &AnyPairGroups::add_gradients)
      .def("log_unseen_shares", &AnyPairGroups::log_unseen_shares);
}

}  // namespace exactvec::bindings
