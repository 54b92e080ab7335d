#include <pybind11/stl.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "bindings/sparse_arrays.hpp"
#include "counting/ngrams.hpp"
#include "counting/token_table.hpp"
#include "counting/window_counter.hpp"

namespace exactvec::bindings {
namespace {

using namespace counting;

constexpr Index kLargestId = std::numeric_limits<std::int32_t>::max();
constexpr Index kLargestStart = std::numeric_limits<Index>::max() / 2;
// With these, twice one pair's count fits 63 bits.
constexpr double kMostLevels = 0x1p26, kMostCountsPerLevel = 0x1p26, kMostGain = 0x1p9;

template <typename T, typename Bound>
void require_within(const T* values, Index count, Bound least, Bound most, const char* name) {
  bool within = true;
  for (Index at = 0; at < count; ++at) within &= (values[at] >= least) & (values[at] <= most);
  require(within, name, " is out of range");
}

py::array_t<std::int32_t> encode(TokenTable& table, const py::bytes& block, int threads) {
  check_threads(threads);
  const std::string_view text = block;
  std::vector<std::int32_t> ids;
  {
    py::gil_scoped_release released;
    ids = table.encode(text, threads);
  }
  return py::array_t<std::int32_t>(static_cast<py::ssize_t>(ids.size()), ids.data());
}

py::list tokens(const TokenTable& table, const py::array& ids) {
  const auto* wanted = vector_of<const std::int64_t>(ids, "ids");
  require_within(wanted, ids.size(), Index{0}, table.size() - 1, "an id");
  py::list result;
  for (Index at = 0; at < ids.size(); ++at) result.append(py::str(table.token(wanted[at])));
  return result;
}

Window make_window(std::vector<double> profile, Index least_level, Index reach,
                   double counts_per_level, bool left, bool right) {
  require_within(profile.data(), profile.size(), 0.0, kMostLevels, "profile");
  require_within(&reach, 1, Index{1}, kLargestId / 2, "reach");
  require_within(&counts_per_level, 1, 0.0, kMostCountsPerLevel, "counts_per_level");
  return {std::move(profile), least_level, reach, counts_per_level, left, right};
}

// A source reads its arrays for as long as it lives. py::keep_alive cannot say so: in pybind11 3.1
// it crashes on a call whose arguments have the wrong type.
py::object keeping(const py::tuple& arrays, std::unique_ptr<RowSource> source) {
  py::object result = py::cast(std::move(source));
  result.attr("_arrays") = arrays;
  return result;
}

py::object window_counter(const py::array& ids, const std::optional<py::array>& gains, Index first,
                          Index last, const py::array& survival, const Window& window,
                          int threads) {
  check_threads(threads);
  const Index length = ids.size(), size = survival.size();
  const Chunk chunk{vector_of<const std::int32_t>(ids, "ids"),
                    gains ? vector_of<const float>(*gains, "gains", length) : nullptr, length,
                    first, last};
  const auto* chances = vector_of<const double>(survival, "survival");
  require(0 <= first && first <= last && last <= length && std::max(length, size) <= kLargestId,
          "the chunk is out of range");
  require_within(chunk.ids, length, kBreak, static_cast<std::int32_t>(size - 1), "an id");
  require_within(chances, size, 0.0, 1.0, "survival");
  if (gains) require_within(chunk.gains, length, 0.0, kMostGain, "a gain");
  std::unique_ptr<RowSource> source;
  {
    py::gil_scoped_release released;
    source = std::make_unique<WindowCounter>(chunk, std::vector(chances, chances + size), window,
                                             threads);
  }
  return keeping(py::make_tuple(ids, gains), std::move(source));
}

// A tuple, unlike a list, keeps its arrays alive for as long as it is itself.
py::object matrix_sum(const py::tuple& terms, Index size, int threads) {
  check_threads(threads);
  require_within(&size, 1, Index{0}, kLargestId, "size");
  std::vector<SparseRows<Count>> views;
  for (const py::handle term : terms) {
    require(py::isinstance<py::tuple>(term) && py::len(term) == 3, "a term is three arrays");
    const auto part = [&](int index) {
      const py::object array = py::reinterpret_borrow<py::tuple>(term)[index];
      require(py::isinstance<py::array>(array), "a term is three arrays");
      return py::reinterpret_borrow<py::array>(array);
    };
    const Index entries = part(1).size();
    const auto* indptr = vector_of<const std::int64_t>(part(0), "indptr", size + 1);
    check_indptr(indptr, size, entries);
    views.push_back({indptr, vector_of<const std::int32_t>(part(1), "columns"),
                     vector_of<const Count>(part(2), "values", entries), size});
  }
  return keeping(terms, std::make_unique<MatrixSum>(std::move(views), size, threads));
}

Index most_entries(const RowSource& source) {
  Index total = 0;
  for (Index row = 0; row < source.size(); ++row) total += source.most_entries(row);
  return total;
}

Index fill(RowSource& source, Index begin, const py::array& indptr, const py::array& columns,
           const py::array& values) {
  const RowBuffer buffer{vector_of<std::int64_t>(indptr, "indptr", source.size() + 1),
                         vector_of<std::int32_t>(columns, "columns"),
                         vector_of<Count>(values, "values", columns.size()), columns.size()};
  require_within(&begin, 1, Index{0}, source.size(), "begin");
  require_within(buffer.indptr + begin, 1, Index{0}, kLargestStart, "the first start");
  py::gil_scoped_release released;
  return source.fill(begin, buffer, check_signals);
}

NgramTrie make_trie(const py::array& codes, const py::array& scales) {
  const Index size = codes.size();
  const auto* code = vector_of<const std::int64_t>(codes, "codes");
  const float* scale = vector_of<const float>(scales, "scales", size);
  require(size <= kLargestId, "there are too many n-grams");
  return {{code, code + size}, {scale, scale + size}};
}

// pybind11's own conversion goes through a codec, which is slow and refuses a lone surrogate.
std::vector<std::u32string> characters_of(const py::list& words) {
  std::vector<std::u32string> result;
  for (const py::handle word : words) {
    if (!PyUnicode_Check(word.ptr())) throw py::type_error("a word must be a str");
    std::u32string& characters = result.emplace_back(PyUnicode_GetLength(word.ptr()), 0);
    for (std::size_t at = 0; at < characters.size(); ++at) {
      characters[at] = PyUnicode_ReadChar(word.ptr(), py::ssize_t(at));
    }
  }
  return result;
}

py::tuple ngram_features(const NgramTrie& trie, const py::list& words, const py::function& allocate,
                         int threads) {
  check_threads(threads);
  const auto spelled = characters_of(words);
  return derived<float>(Index(spelled.size()), allocate,
                        [&](const auto& out) { trie.features(spelled, out, threads); });
}

py::tuple infer(const NgramTrie& trie, const py::list& words, const py::array& effects,
                const py::array& is_telling, double length, int threads) {
  check_threads(threads);
  const Index size = Index(trie.codes.size());
  const auto table = table_of<float>(effects, "effects");
  require(table.rows == size + 1, "effects needs a row for each n-gram, and a spare one");
  const bool* telling = vector_of<const bool>(is_telling, "is_telling", size);
  const auto spelled = characters_of(words);
  py::array_t<float> vectors({Index(spelled.size()), table.columns});
  float* out = vectors.mutable_data();
  Index unknown;
  {
    py::gil_scoped_release released;
    unknown = trie.infer(spelled, table, telling, length, out, threads);
  }
  return py::make_tuple(vectors, unknown);
}

}  // namespace

void bind_counting(py::module_& module) {
  py::class_<TokenTable>(module, "TokenTable")
      .def(py::init<>())
      .def("encode", &encode)
      .def("tokens", &tokens)
      .def("text_size", &TokenTable::text_size)
      .def("__len__", &TokenTable::size);
  py::class_<Window>(module, "Window")
      .def(py::init(&make_window), py::arg("profile"), py::arg("least_level"), py::arg("reach"),
           py::arg("counts_per_level"), py::arg("left"), py::arg("right"));
  py::class_<RowSource>(module, "RowSource", py::dynamic_attr())
      .def("size", &RowSource::size)
      .def("most_entries", &most_entries)
      .def("fill", &fill);
  module.def("window_counter", &window_counter);
  py::class_<NgramTrie>(module, "NgramTrie")
      .def(py::init(&make_trie))
      .def("features", &ngram_features)
      .def("infer", &infer);
  module.def("matrix_sum", &matrix_sum);
}

}  // namespace exactvec::bindings
