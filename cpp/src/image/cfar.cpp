#include "sparsight/cfar.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "base/checks.hpp"
#include "base/parallel.hpp"

namespace sparsight {
namespace {

constexpr float kNoData = std::numeric_limits<float>::quiet_NaN();
constexpr Index kPeakRadius = 2;
constexpr Index kRingWidth = 2;
constexpr Index kFewestInRing = 8;
constexpr float kLeastSpread = 0.01F;
constexpr Index kMostCells = 1024;

// Cells, inside a border of no data that spares their readers any check of bounds.
class Grid {
 public:
  Grid(Index rows, Index columns, Index border)
      : rows_(rows),
        columns_(columns),
        border_(border),
        values_(checked_size({rows + 2 * border, stride()}), kNoData) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index stride() const { return columns_ + 2 * border_; }
  [[nodiscard]] float* row(Index i) { return &values_[(i + border_) * stride() + border_]; }
  [[nodiscard]] const float* row(Index i) const {
    return &values_[(i + border_) * stride() + border_];
  }

 private:
  Index rows_, columns_, border_;
  std::vector<float> values_;
};

// The pixels before the first whole cell.
Index skipped(Index origin, Index cell) { return round_up(origin, cell) - origin; }

// A cell holds no data if half of its pixels do not.
void average_cells(MatrixView<const float> image, const CfarOptions& options, Grid& cells,
                   const Execution& execution) {
  const Index cell = options.cell;
  const Index width = cells.columns() * cell;
  const Index step = divide_up(kValuesPerTask, width * cell + 1);
  parallel_ranges(execution, cells.rows(), step, [&](Index begin, Index end, const Worker&) {
    std::vector<float> sums(width);
    std::vector<float> counts(width);
    for (Index i = begin; i < end; ++i) {
      std::ranges::fill(sums, 0.0F);
      std::ranges::fill(counts, 0.0F);
      for (Index k = 0; k < cell; ++k) {
        const float* pixels =
            image.row(skipped(options.top, cell) + i * cell + k) + skipped(options.left, cell);
        for (Index j = 0; j < width; ++j) {
          const bool is_data = !std::isnan(pixels[j]);
          sums[j] += is_data ? pixels[j] : 0.0F;
          counts[j] += is_data ? 1.0F : 0.0F;
        }
      }
      for (Index j = 0; j < cells.columns(); ++j) {
        float sum = 0;
        float count = 0;
        for (Index k = j * cell; k < (j + 1) * cell; ++k) {
          sum += sums[k];
          count += counts[k];
        }
        cells.row(i)[j] = 2 * count > static_cast<float>(cell * cell) ? sum / count : kNoData;
      }
    }
  });
}

// A neighbour without data counts as the cell itself.
void smooth_row(const float* cells, Index columns, Index stride, float* out) {
  std::fill_n(out, columns, 0.0F);
  for (Index down = -1; down <= 1; ++down) {
    for (Index across = -1; across <= 1; ++across) {
      const float weight = (down == 0 ? 0.5F : 0.25F) * (across == 0 ? 0.5F : 0.25F);
      const float* others = cells + down * stride + across;
      for (Index j = 0; j < columns; ++j) {
        out[j] += weight * (std::isnan(others[j]) ? cells[j] : others[j]);
      }
    }
  }
  for (Index j = 0; j < columns; ++j) out[j] = std::isnan(cells[j]) ? kNoData : out[j];
}

// Of equal cells, the first in reading order is the peak.
bool is_peak(const float* cell, Index stride) {
  if (std::isnan(*cell) || cell[-1] >= *cell || cell[1] > *cell) return false;
  for (Index down = -kPeakRadius; down <= kPeakRadius; ++down) {
    for (Index across = -kPeakRadius; across <= kPeakRadius; ++across) {
      const Index offset = down * stride + across;
      if (offset < 0 ? cell[offset] >= *cell : cell[offset] > *cell) return false;
    }
  }
  return true;
}

// The median and the mean absolute deviation of the ring around a cell.
std::pair<float, float> ground_around(const float* cell, Index stride, Index guard,
                                      std::vector<float>& ring) {
  ring.clear();
  const Index outer = guard + kRingWidth;
  for (Index down = -outer; down <= outer; ++down) {
    for (Index across = -outer; across <= outer; ++across) {
      if (across == -guard && std::abs(down) <= guard) across = guard + 1;
      const float value = cell[down * stride + across];
      if (!std::isnan(value)) ring.push_back(value);
    }
  }
  if (std::ssize(ring) < kFewestInRing) return {kNoData, kNoData};
  const auto middle = ring.begin() + std::ssize(ring) / 2;
  std::ranges::nth_element(ring, middle);
  float deviations = 0;
  for (const float value : ring) deviations += std::abs(value - *middle);
  return {*middle, deviations / static_cast<float>(ring.size())};
}

// The bounds of the connected cells above a threshold, in cells from the centre of `peak`. Each
// edge lies where the line between two cells crosses the threshold.
SceneBox blob_around(const float* peak, Index stride, Index reach, float threshold) {
  constexpr std::array<std::array<Index, 2>, 4> kSteps{{{0, -1}, {-1, 0}, {0, 1}, {1, 0}}};
  const Index side = 2 * reach + 1;
  std::vector<bool> seen(side * side);
  std::vector<std::array<Index, 2>> open{{0, 0}};
  seen[reach * side + reach] = true;
  SceneBox box;
  while (!open.empty()) {
    const auto [i, j] = open.back();
    open.pop_back();
    const float here = peak[i * stride + j];
    for (const auto [down, across] : kSteps) {
      const Index row = i + down;
      const Index column = j + across;
      const bool is_near = std::max(std::abs(row), std::abs(column)) <= reach;
      const float next = is_near ? peak[row * stride + column] : kNoData;
      if (next > threshold) {
        const Index place = (row + reach) * side + column + reach;
        if (!seen[place]) open.push_back({row, column});
        seen[place] = true;
        continue;
      }
      const double way = here > next ? (here - threshold) / (here - next) : 0.5;
      const double x = static_cast<double>(j) + way * static_cast<double>(across);
      const double y = static_cast<double>(i) + way * static_cast<double>(down);
      box = {std::min(box.left, x), std::min(box.top, y), std::max(box.right, x),
             std::max(box.bottom, y)};
    }
  }
  return box;
}

std::vector<Peak> peaks_in_row(const Grid& cells, const Grid& smooth, Index i,
                               const CfarOptions& options) {
  const auto size = static_cast<double>(options.cell);
  const auto middle_of = [&](Index origin, Index place) {
    return (static_cast<double>(divide_up(origin, options.cell) + place) + 0.5) * size;
  };
  std::vector<Peak> peaks;
  std::vector<float> ring;
  for (Index j = 0; j < cells.columns(); ++j) {
    const float* top = smooth.row(i) + j;
    if (!is_peak(top, smooth.stride())) continue;
    const auto [ground, spread] =
        ground_around(cells.row(i) + j, cells.stride(), options.guard, ring);
    const float height = *top - ground;
    const float contrast = height / (spread + kLeastSpread * height);
    // On a flat ground, rounding alone lifts a smoothed cell by a few parts in ten million.
    if (!(height > 1e-5F * std::abs(ground) && contrast >= options.least_contrast)) continue;
    Peak peak{middle_of(options.left, j), middle_of(options.top, i), contrast, *top, {}};
    for (const float level : options.levels) {
      const SceneBox box =
          blob_around(top, smooth.stride(), options.reach, ground + level * height);
      peak.boxes.push_back({peak.x + size * box.left, peak.y + size * box.top,
                            peak.x + size * box.right, peak.y + size * box.bottom});
    }
    peaks.push_back(std::move(peak));
  }
  return peaks;
}

}  // namespace

std::vector<Peak> cfar_peaks(MatrixView<const float> image, const CfarOptions& options,
                             const Execution& execution) {
  const Index cell = options.cell;
  require(cell >= 1 && options.top >= 0 && options.left >= 0,
          "the cell must be positive, and the origin not negative");
  require(std::min(options.guard, options.reach) >= 1 &&
              std::max(options.guard, options.reach) <= kMostCells,
          "the guard and the reach must be from 1 to ", kMostCells, " cells");
  const Index rows = (image.rows - skipped(options.top, cell)) / cell;
  const Index columns = (image.cols - skipped(options.left, cell)) / cell;
  if (rows <= 0 || columns <= 0) return {};

  Grid cells(rows, columns, options.guard + kRingWidth);
  average_cells(image, options, cells, execution);
  Grid smooth(rows, columns, std::max(options.reach, kPeakRadius));
  const Index step = divide_up(kValuesPerTask / 16, columns);
  parallel_ranges(execution, rows, step, [&](Index begin, Index end, const Worker&) {
    for (Index i = begin; i < end; ++i) {
      smooth_row(cells.row(i), columns, cells.stride(), smooth.row(i));
    }
  });
  std::vector<std::vector<Peak>> by_row(rows);
  parallel_ranges(execution, rows, step, [&](Index begin, Index end, const Worker&) {
    for (Index i = begin; i < end; ++i) by_row[i] = peaks_in_row(cells, smooth, i, options);
  });
  std::vector<Peak> peaks;
  for (std::vector<Peak>& own : by_row) std::ranges::move(own, std::back_inserter(peaks));
  return peaks;
}

}  // namespace sparsight
