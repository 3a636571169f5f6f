#include <pybind11/stl.h>

#include <vector>

#include "bindings.hpp"
#include "sparsight/cfar.hpp"

namespace sparsight::bindings {
namespace {

// A row for each peak: x, y, contrast and top, and then the four sides of each of its boxes.
Array<double> peak_table(const Array<float>& image, Index cell, Index guard, float least_contrast,
                         const std::vector<float>& levels, Index reach, Index top, Index left,
                         int n_threads) {
  const CfarOptions options{cell, guard, least_contrast, levels, reach, top, left};
  const auto pixels = matrix_view(image);
  const std::vector<Peak> peaks =
      without_gil([&] { return cfar_peaks(pixels, options, interruptible(n_threads)); });
  Array<double> table({std::ssize(peaks), 4 + 4 * std::ssize(levels)});
  double* out = table.mutable_data();
  for (const Peak& peak : peaks) {
    for (const double value : {peak.x, peak.y}) *out++ = value;
    for (const float value : {peak.contrast, peak.top}) *out++ = value;
    for (const SceneBox& box : peak.boxes) {
      for (const double value : {box.left, box.top, box.right, box.bottom}) *out++ = value;
    }
  }
  return table;
}

}  // namespace

void bind_cfar(py::module_& module) { module.def("cfar_peaks", &peak_table); }

}  // namespace sparsight::bindings
