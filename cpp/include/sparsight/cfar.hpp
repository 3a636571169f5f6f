// Finding what stands out from its surroundings in a scene, at a constant false-alarm rate.
#pragma once

#include <span>
#include <vector>

#include "sparsight/execution.hpp"
#include "sparsight/views.hpp"

namespace sparsight {

// The scene is averaged over square cells, and those are smoothed by [1 2 1] / 4 each way. A peak
// is a cell that outshines all within two cells. Its ground is the median of a ring of unsmoothed
// cells, as in Rohling's (1983) order-statistic CFAR, so that a neighbouring target does not hide
// it. With d its height over that, and s the ring's mean absolute deviation, its contrast is
// d / (s + d / 100), which no gain or offset changes and which stays finite on a flat ground.
struct CfarOptions {
  Index cell = 1;   // in pixels; about a third of a target's width
  Index guard = 5;  // the ring is the two cells beyond so many from the peak
  float least_contrast = 3;
  // A peak gets a box for each level, around the connected cells that rise so far from its ground
  // to its top, within `reach` cells.
  std::span<const float> levels;
  Index reach = 16;
  // Where the image lies in its scene. Cells start at the scene's corner, so a peak is the same in
  // any tile that holds max(reach, guard + 2) + 3 cells on each side of it.
  Index top = 0;
  Index left = 0;
};

// In the scene's pixels, of which the first spans 0 to 1.
struct SceneBox {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

struct Peak {
  double x = 0;
  double y = 0;
  float contrast = 0;
  float top = 0;  // the smoothed cell's level
  std::vector<SceneBox> boxes;
};

// Peaks in reading order. A pixel that is NaN holds no data.
[[nodiscard]] std::vector<Peak> cfar_peaks(MatrixView<const float> image,
                                           const CfarOptions& options,
                                           const Execution& execution = {});

}  // namespace sparsight
