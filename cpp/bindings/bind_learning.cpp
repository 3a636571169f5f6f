#include "bindings.hpp"
#include "sparsight/learning.hpp"

namespace sparsight::bindings {
namespace {

template <class T>
MatrixView<T> writable_view(Array<T>& array) {
  const auto view = matrix_view(array);
  return {array.mutable_data(), view.rows, view.cols};
}

// The first three arrays are changed in place.
template <class T>
void learn_from_codes(Array<T> atoms, Array<T> code_products, Array<T> signal_products,
                      const Array<T>& signals, const Array<std::int64_t>& offsets,
                      const Array<AtomId>& support, const Array<double>& coef, double weight,
                      bool positive, int n_threads) {
  const MatrixView<T> rows = writable_view(atoms);
  const CodeStatistics<T> statistics{writable_view(code_products), writable_view(signal_products)};
  const auto batch = matrix_view(signals);
  const CodesView codes{{span_of(offsets), span_of(support)}, span_of(coef)};
  without_gil([&] {
    add_statistics(statistics, batch, codes, weight);
    update_atoms(rows, statistics, positive, interruptible(n_threads));
  });
}

template <class T>
void bind_learning_for(py::module_& module) {
  using namespace pybind11::literals;
  module.def("learn_from_codes", &learn_from_codes<T>, "atoms"_a.noconvert(),
             "code_products"_a.noconvert(), "signal_products"_a.noconvert(), "signals"_a,
             "offsets"_a, "support"_a, "coef"_a, "weight"_a, "positive"_a, "n_threads"_a);
}

}  // namespace

void bind_learning(py::module_& module) {
  bind_learning_for<float>(module);
  bind_learning_for<double>(module);
}

}  // namespace sparsight::bindings
