#include <pybind11/stl.h>

#include <vector>

#include "bindings.hpp"
#include "sparsight/patches.hpp"

namespace sparsight::bindings {
namespace {

PatchGrid patch_grid(const Array<float>& images, Index side, Index stride) {
  if (images.ndim() != 4) throw py::value_error("expected an array (n, height, width, channels)");
  return {{images.shape(1), images.shape(2)}, images.shape(3), side, stride};
}

MatrixView<const float> flat_images(const Array<float>& images) {
  return {images.data(), images.shape(0), images.shape(1) * images.shape(2) * images.shape(3)};
}

Array<float> log_covariances(const Array<float>& images, Index side, Index stride, double floor,
                             int n_threads) {
  const PatchGrid grid = patch_grid(images, side, stride);
  Array<float> result({images.shape(0), grid.length() * (grid.length() + 1) / 2});
  const MatrixView<float> out{result.mutable_data(), result.shape(0), result.shape(1)};
  const auto in = flat_images(images);
  without_gil([&] { patch_log_covariances(in, grid, floor, out, interruptible(n_threads)); });
  return result;
}

Array<float> pooled_codes(const Array<float>& images, Index side, const Array<float>& filters,
                          const Array<float>& biases, const Array<float>& origin, bool remove_mean,
                          bool both_signs, float floor, float threshold,
                          const Array<float>& weights, const std::vector<Index>& row_edges,
                          const std::vector<Index>& column_edges, int n_threads) {
  const PatchGrid grid = patch_grid(images, side, 1);
  const PatchCoder coder{matrix_view(filters), span_of(biases), span_of(origin), remove_mean,
                         both_signs,           floor,           threshold};
  const Cells cells{row_edges, column_edges};
  Array<float> result({images.shape(0), cells.rows() * cells.columns() * coder.n_codes()});
  const MatrixView<float> out{result.mutable_data(), result.shape(0), result.shape(1)};
  const auto in = flat_images(images);
  const auto each = span_of(weights);
  without_gil(
      [&] { pooled_patch_codes(in, grid, coder, each, cells, out, interruptible(n_threads)); });
  return result;
}

}  // namespace

void bind_patches(py::module_& module) {
  module.def("patch_log_covariances", &log_covariances);
  module.def("pooled_patch_codes", &pooled_codes);
}

}  // namespace sparsight::bindings
