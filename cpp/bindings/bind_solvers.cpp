#include <pybind11/stl.h>

#include <optional>
#include <tuple>
#include <utility>

#include "bindings.hpp"
#include "sparsight/classify.hpp"
#include "sparsight/group_lasso.hpp"
#include "sparsight/lasso.hpp"
#include "sparsight/omp.hpp"

namespace sparsight::bindings {
namespace {

// The offsets and indices of a compressed-row matrix, and the same with its values.
using Pattern = std::pair<Array<std::int64_t>, Array<AtomId>>;
using SparseRows = std::pair<Pattern, Array<double>>;
// Signals, exclusions and mask.
using BatchArrays =
    std::tuple<py::array, std::optional<Pattern>, std::optional<Array<std::uint8_t>>>;

RealMatrix real_matrix(const py::array& array) {
  if (py::isinstance<Array<float>>(array))
    return matrix_view(py::reinterpret_borrow<Array<float>>(array));
  if (py::isinstance<Array<double>>(array))
    return matrix_view(py::reinterpret_borrow<Array<double>>(array));
  throw py::type_error("expected a C-contiguous array of float32 or float64");
}

AtomLists atom_lists(const Pattern& pattern) {
  return {span_of(pattern.first), span_of(pattern.second)};
}

CodesView codes_view(const SparseRows& rows) {
  return {atom_lists(rows.first), span_of(rows.second)};
}

Batch batch_view(const BatchArrays& arrays) {
  const auto& [signals, excluded, mask] = arrays;
  Batch batch{real_matrix(signals)};
  if (excluded) batch.excluded = atom_lists(*excluded);
  if (mask) batch.mask = matrix_view(*mask);
  return batch;
}

// A property that shows a vector as an array, which keeps the vector's owner alive.
template <class T, class Owner, class Element>
auto array_property(std::vector<Element> Owner::* field) {
  return [field](py::handle owner) {
    const std::vector<Element>& values = owner.cast<const Owner&>().*field;
    return Array<T>(std::ssize(values), reinterpret_cast<const T*>(values.data()), owner);
  };
}

// Types are local to a module, so that builds for two instruction sets can be loaded together.
void bind_enums(py::module_& module) {
  py::enum_<Form>(module, "Form", py::module_local())
      .value("PENALTY", Form::kPenalty)
      .value("MAX_ERROR", Form::kMaxError);
  py::enum_<Method>(module, "Method", py::module_local())
      .value("ACTIVE_SET", Method::kActiveSet)
      .value("HOMOTOPY", Method::kHomotopy)
      .value("ADMM", Method::kAdmm);
  py::enum_<Selection>(module, "Selection", py::module_local())
      .value("CORRELATION", Selection::kCorrelation)
      .value("RESIDUAL", Selection::kResidual);
  py::enum_<Status>(module, "Status", py::module_local())
      .value("CONVERGED", Status::kConverged)
      .value("MAX_ITER", Status::kMaxIter)
      .value("INFEASIBLE", Status::kInfeasible)
      .value("STALLED", Status::kStalled);
}

void bind_types(py::module_& module) {
  py::class_<Dictionary>(module, "Dictionary", py::module_local())
      .def(py::init([](const py::array& atoms, double identity, Index cache_bytes,
                       std::optional<bool> gram, bool reused, int n_threads) {
             const RealMatrix matrix = real_matrix(atoms);
             return without_gil([&] {
               return Dictionary(matrix, {identity, cache_bytes, gram, reused},
                                 interruptible(n_threads));
             });
           }),
           py::keep_alive<1, 2>());

  py::class_<Codes>(module, "Codes", py::module_local())
      .def_property_readonly("offsets", array_property<std::int64_t>(&Codes::offsets))
      .def_property_readonly("atoms", array_property<AtomId>(&Codes::atoms))
      .def_property_readonly("coef", array_property<double>(&Codes::coef))
      .def_property_readonly("residual_norm", array_property<double>(&Codes::residual_norm))
      .def_property_readonly("gap", array_property<double>(&Codes::gap))
      .def_property_readonly("n_iter", array_property<std::int64_t>(&Codes::n_iter))
      .def_property_readonly("status", array_property<std::uint8_t>(&Codes::status));

  py::class_<ClassScores>(module, "ClassScores", py::module_local())
      .def_property_readonly("residuals", array_property<double>(&ClassScores::residuals))
      .def_property_readonly("concentration", array_property<double>(&ClassScores::concentration));
}

}  // namespace

void bind_solvers(py::module_& module) {
  bind_enums(module);
  bind_types(module);

  module.def("lasso_path", [](const Dictionary& dictionary, const BatchArrays& arrays,
                              const Array<double>& levels, Form form, bool positive, Method method,
                              std::optional<Index> max_iter, std::optional<double> tolerance,
                              double ridge, const std::optional<py::array>& weights,
                              const std::optional<SparseRows>& initial, int n_threads) {
    const Batch batch = batch_view(arrays);
    const auto matrix = matrix_view(levels);
    LassoOptions options{form, positive, method, max_iter, tolerance, ridge};
    if (weights) options.weights = real_matrix(*weights);
    if (initial) options.initial = codes_view(*initial);
    return without_gil(
        [&] { return lasso_path(dictionary, batch, matrix, options, interruptible(n_threads)); });
  });

  module.def("group_lasso", [](const Dictionary& dictionary, const BatchArrays& arrays,
                               const Array<std::int64_t>& groups, const Array<double>& penalties,
                               std::optional<Index> max_iter, int n_threads) {
    const Batch batch = batch_view(arrays);
    return without_gil([&, labels = span_of(groups), levels = span_of(penalties)] {
      return group_lasso(dictionary, batch, labels, levels, {max_iter}, interruptible(n_threads));
    });
  });

  module.def("omp", [](const Dictionary& dictionary, const BatchArrays& arrays,
                       const std::optional<Array<std::int64_t>>& sets,
                       const std::optional<Array<Index>>& n_nonzero,
                       const std::optional<Array<double>>& max_error, Selection selection,
                       bool positive, int n_threads) {
    const Batch batch = batch_view(arrays);
    OmpOptions options{std::nullopt, std::nullopt, selection, positive};
    if (n_nonzero) options.n_nonzero_each = span_of(*n_nonzero);
    if (max_error) options.max_error_each = span_of(*max_error);
    const auto labels = sets ? std::optional(span_of(*sets)) : std::nullopt;
    return without_gil([&] {
      const Execution execution = interruptible(n_threads);
      return labels ? simultaneous_omp(dictionary, batch, *labels, options, execution)
                    : omp(dictionary, batch, options, execution);
    });
  });

  module.def("score_classes", [](const Dictionary& dictionary, const BatchArrays& arrays,
                                 const SparseRows& coef, const Array<std::int32_t>& atom_classes,
                                 Index n_classes, int n_threads) {
    const Batch batch = batch_view(arrays);
    const CodesView codes = codes_view(coef);
    const auto classes = span_of(atom_classes);
    return without_gil([&] {
      return score_classes(dictionary, batch, codes, classes, n_classes, interruptible(n_threads));
    });
  });
}

}  // namespace sparsight::bindings
