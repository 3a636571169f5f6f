// What the binding files share. They check shapes, release the GIL and call the core.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "sparsight/execution.hpp"
#include "sparsight/views.hpp"

namespace sparsight::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
MatrixView<const T> matrix_view(const Array<T>& array) {
  if (array.ndim() != 2) throw py::value_error("expected a two-dimensional array");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class Call>
auto without_gil(Call call) {
  const py::gil_scoped_release release;
  return call();
}

// An execution that Ctrl-C interrupts. Use it with the GIL released.
inline Execution interruptible(int n_threads) {
  return {n_threads, [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

void bind_image(py::module_& module);
void bind_cfar(py::module_& module);
void bind_convnet(py::module_& module);
void bind_gabor(py::module_& module);
void bind_joint(py::module_& module);
void bind_learning(py::module_& module);
void bind_patches(py::module_& module);
void bind_runtime(py::module_& module);
void bind_solvers(py::module_& module);

}  // namespace sparsight::bindings
