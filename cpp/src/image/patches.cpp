#include "sparsight/patches.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/checks.hpp"
#include "base/parallel.hpp"
#include "linalg/dense.hpp"
#include "linalg/panels.hpp"

namespace sparsight {
namespace {

using FloatPanels = Panels<float>;
constexpr Index kLanes = simd::kLanes<float>;

void validate(MatrixView<const float> images, const PatchGrid& grid) {
  const auto [height, width] = grid.image;
  require(
      grid.channels > 0 && grid.stride > 0 && grid.side > 0 && grid.side <= std::min(height, width),
      "patches of side ", grid.side, " and stride ", grid.stride, " do not fit ", height, " x ",
      width, " pixels");
  require(images.cols == checked_size({height, width, grid.channels}), "images of ", images.cols,
          " values cannot be ", height, " x ", width, " x ", grid.channels);
}

void require_shape(MatrixView<float> out, Index rows, Index cols) {
  require(out.rows == rows && out.cols == cols, "the result must be ", rows, " x ", cols, ", got ",
          out.rows, " x ", out.cols);
}

// Writes the patches of one row of the grid, `step` values apart. What lies between is untouched.
void gather_row(const float* image, const PatchGrid& grid, Index row, Index step, float* patches) {
  const Index line = grid.image.width * grid.channels;
  const Index run = grid.side * grid.channels;
  for (Index column = 0; column < grid.columns(); ++column) {
    const float* corner = image + grid.stride * (row * line + column * grid.channels);
    for (Index i = 0; i < grid.side; ++i) {
      for (Index j = 0; j < run; ++j) patches[column * step + i * run + j] = corner[i * line + j];
    }
  }
}

// Column-major, with both triangles. `patches` are `step` apart, with zeros between, and are
// centred in place: products of raw levels would lose a faint texture to rounding.
std::vector<double> covariance(float* patches, Index count, Index length, Index step) {
  for (Index at = 0; at < step; at += kLanes) {
    simd::Vec<float> sum{};
    const auto first = simd::load(patches + at);
    for (Index i = 0; i < count; ++i) sum += simd::load(patches + i * step + at) - first;
    const auto mean = first + sum / static_cast<float>(count);
    for (Index i = 0; i < count; ++i) {
      simd::store(patches + i * step + at, simd::load(patches + i * step + at) - mean);
    }
  }
  constexpr int kRows = 4;
  std::vector<double> matrix(length * length);
  for (Index row = 0; row < length; row += kRows) {
    for (Index at = row / kLanes * kLanes; at < length; at += kLanes) {
      Tile<float, kRows, 1> tile;
      tile.add(patches + row, 1, step, patches + at, step, count);
      for (Index i = row; i < std::min(row + kRows, length); ++i) {
        for (Index j = std::max(i, at); j < std::min(at + kLanes, length); ++j) {
          const double value = double{tile.sums[i - row][0][j - at]} / static_cast<double>(count);
          matrix[i * length + j] = matrix[j * length + i] = value;
        }
      }
    }
  }
  return matrix;
}

// log(C + floor I) = log(floor) I + U log(1 + S / floor) U', over the axes that C has.
void write_logarithm(std::vector<double> matrix, Index size, double floor, float* out) {
  for (double& value : matrix) value /= floor;
  const PrincipalAxes axes = principal_axes(matrix, size, size);
  std::fill(matrix.begin(), matrix.end(), 0);
  for (Index k = 0; k < std::ssize(axes.eigenvalues); ++k) {
    // They are those of C C', and so the squares of C's own.
    const double logarithm = std::log1p(std::sqrt(axes.eigenvalues[k]));
    const double* axis = &axes.basis[k * size];
    for (Index i = 0; i < size; ++i) {
      for (Index j = i; j < size; ++j) matrix[i * size + j] += logarithm * axis[i] * axis[j];
    }
  }
  for (Index i = 0; i < size; ++i) {
    *out++ = static_cast<float>(matrix[i * size + i] + std::log(floor));
    for (Index j = i + 1; j < size; ++j) {
      *out++ = static_cast<float>(std::numbers::sqrt2 * matrix[i * size + j]);
    }
  }
}

Buffer<float> pack_filters(MatrixView<const float> filters) {
  const Index depth = FloatPanels::depth(filters.cols);
  Buffer<float> panels(round_up(filters.rows, FloatPanels::kWidth) * depth);
  Buffer<float> scratch;
  for (Index first = 0; first < filters.rows; first += FloatPanels::kWidth) {
    const auto read = [&](Index i, float* row) {
      FloatPanels::convert(filters.row(first + i), filters.cols, 1, row);
    };
    FloatPanels::pack(filters.rows - first, depth, read, scratch, &panels[first * depth]);
  }
  return panels;
}

// Turns a patch into the coder's x, and returns 1 / sqrt(|x|^2 + floor).
float centre(float* patch, const PatchCoder& coder) {
  const Index length = coder.filters.cols;
  const float* origin = coder.origin.data();
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < length; ++i) {
    patch[i] -= origin[i];
    sum += patch[i];
  }
  const float mean = coder.remove_mean ? sum / static_cast<float>(length) : 0;
  float squares = 0;
#pragma omp simd reduction(+ : squares)
  for (Index i = 0; i < length; ++i) {
    patch[i] -= mean;
    squares += patch[i] * patch[i];
  }
  return 1 / std::sqrt(squares + coder.floor);
}

void add_codes(const float* products, const PatchCoder& coder, float gain, float weight,
               float* sums) {
  const float* biases = coder.biases.data();
  const float threshold = coder.threshold;
#pragma omp simd
  for (Index k = 0; k < coder.filters.rows; ++k) {
    const float excess = (products[k] + biases[k]) * gain - threshold;
    sums[k] += weight * (excess > 0 ? excess : 0);
  }
}

}  // namespace

void patch_log_covariances(MatrixView<const float> images, const PatchGrid& grid, double floor,
                           MatrixView<float> out, const Execution& execution) {
  validate(images, grid);
  require(floor > 0, "the floor must be positive, got ", floor);
  const Index length = grid.length();
  require_shape(out, images.rows, checked_size({length, length + 1}) / 2);
  const Index step = round_up(length, kLanes);
  const Index count = grid.rows() * grid.columns();
  std::vector<std::vector<float>> workspaces(team_size(execution, images.rows));
  parallel_for(execution, images.rows, [&](Index image, const Worker& worker) {
    std::vector<float>& patches = workspaces[worker.index()];
    patches.resize(checked_size({count, step}));
    for (Index row = 0; row < grid.rows(); ++row) {
      gather_row(images.row(image), grid, row, step, &patches[row * grid.columns() * step]);
    }
    write_logarithm(covariance(patches.data(), count, length, step), length, floor, out.row(image));
  });
}

void pooled_patch_codes(MatrixView<const float> images, const PatchGrid& grid,
                        const PatchCoder& coder, std::span<const float> weights, Cells cells,
                        MatrixView<float> out, const Execution& execution) {
  validate(images, grid);
  validate(cells, grid.rows(), grid.columns());
  const Index n_filters = coder.filters.rows;
  const Index length = grid.length();
  const Index columns = grid.columns();
  require(coder.filters.cols == length && std::ssize(coder.origin) == length &&
              std::ssize(coder.biases) == n_filters && coder.floor > 0,
          "the coder does not suit patches of ", length, " values");
  require(std::ssize(weights) == grid.rows() * columns, "each patch needs one weight");
  require_shape(out, images.rows, cells.rows() * cells.columns() * coder.n_codes());

  const Buffer<float> panels = pack_filters(coder.filters);
  const Index depth = FloatPanels::depth(length);
  const Index width = round_up(n_filters, FloatPanels::kWidth);
  struct Workspace {
    std::vector<float> patches, gains, products;
  };
  std::vector<Workspace> workspaces(team_size(execution, images.rows));
  parallel_for(execution, images.rows, [&](Index image, const Worker& worker) {
    auto& [patches, gains, products] = workspaces[worker.index()];
    patches.resize(columns * depth);
    gains.resize(columns);
    products.resize(columns * width);
    std::fill_n(out.row(image), out.cols, 0.0F);
    for (Index row = 0, band = 0; row < grid.rows(); ++row) {
      band += row == cells.row_edges[band + 1] ? 1 : 0;
      gather_row(images.row(image), grid, row, depth, patches.data());
      for (Index j = 0; j < columns; ++j) gains[j] = centre(&patches[j * depth], coder);
      FloatPanels::multiply(patches.data(), columns, panels.data(), width / FloatPanels::kWidth,
                            length, products.data(), width);
      for (Index cell = 0; cell < cells.columns(); ++cell) {
        float* sums = out.row(image) + (band * cells.columns() + cell) * coder.n_codes();
        for (Index j = cells.column_edges[cell]; j < cells.column_edges[cell + 1]; ++j) {
          const float weight = weights[row * columns + j];
          add_codes(&products[j * width], coder, gains[j], weight, sums);
          if (coder.both_signs) {
            add_codes(&products[j * width], coder, -gains[j], weight, sums + n_filters);
          }
        }
      }
    }
  });
}

}  // namespace sparsight
