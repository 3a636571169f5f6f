// Summaries of all the small patches of an image: their covariance, and their pooled codes.
#pragma once

#include <span>

#include "sparsight/cells.hpp"
#include "sparsight/execution.hpp"
#include "sparsight/image.hpp"
#include "sparsight/views.hpp"

namespace sparsight {

// The square patches of images whose channels are interleaved. A patch is read row by row.
struct PatchGrid {
  ImageSize image;
  Index channels = 1;
  Index side = 1;
  Index stride = 1;

  [[nodiscard]] Index rows() const { return (image.height - side) / stride + 1; }
  [[nodiscard]] Index columns() const { return (image.width - side) / stride + 1; }
  [[nodiscard]] Index length() const { return side * side * channels; }
};

// Each row of `images` is one image. The same row of `out` gets the upper triangle of
// log(C + floor I), where C is the covariance of its patches. Entries off the diagonal are scaled
// by sqrt(2), so that distances between rows are log-Euclidean (Arsigny et al., 2006).
void patch_log_covariances(MatrixView<const float> images, const PatchGrid& grid, double floor,
                           MatrixView<float> out, const Execution& execution = {});

// The soft-threshold encoder of Coates and Ng (2011). With x a patch less `origin`, and less its
// own mean if asked, filter f responds with z = (f.x + bias) / sqrt(|x|^2 + floor). Its code is
// max(z - threshold, 0), and with `both_signs` a second code is the same of -z.
struct PatchCoder {
  MatrixView<const float> filters;
  std::span<const float> biases;
  std::span<const float> origin;
  bool remove_mean = false;
  bool both_signs = false;
  float floor = 1;
  float threshold = 0;

  [[nodiscard]] Index n_codes() const { return filters.rows * (both_signs ? 2 : 1); }
};

// Each row of `out` gets, cell by cell, the sum of the codes of that image's patches, each times
// its entry of `weights`. The cells and the weights lie on the grid of patches.
void pooled_patch_codes(MatrixView<const float> images, const PatchGrid& grid,
                        const PatchCoder& coder, std::span<const float> weights, Cells cells,
                        MatrixView<float> out, const Execution& execution = {});

}  // namespace sparsight
