// Products of a block of rows with a matrix that is packed once and used many times. A general
// matrix product repacks it at every call, and its rounding depends on the block's shape; here
// each result is summed in one fixed order, so it is the same however signals are grouped.
#pragma once

#include <functional>
#include <type_traits>

#include "base/buffer.hpp"
#include "linalg/tile.hpp"
#include "linalg/vector.hpp"

namespace sparsight {

// E is the element type: float, double or PackedInt16.
template <class E>
struct Panels {
  static constexpr bool kPairs = std::is_same_v<E, PackedInt16>;
  // A panel holds this many rows of the packed matrix, interleaved.
  static constexpr Index kWidth = kTileColumns * simd::kLanes<E>;
  using Result = std::conditional_t<kPairs, float, E>;

  // The number of elements, padding included, that hold a row of this many features.
  static Index depth(Index n_features) {
    return round_up(kPairs ? divide_up(n_features, 2) : n_features, simd::kLanes<E>);
  }

  // Writes scale * values, which for PackedInt16 must have length at most 1, as one row of
  // elements.
  template <class From>
  static void convert(const From* values, Index n_features, double scale, E* row);

  // Makes one panel of the first kWidth of `count` rows, and of zeros if there are fewer.
  // `read(i, row)` writes converted row i.
  static void pack(Index count, Index depth, const std::function<void(Index, E*)>& read,
                   Buffer<E>& scratch, E* panel);

  // out[i * stride + j] = converted row i . packed row j, for every row of the panels.
  static void multiply(const E* rows, Index n_rows, const E* panels, Index n_panels,
                       Index n_features, Result* out, Index stride);

  // A bound on the error of one product of two unit vectors.
  static double error(Index n_features);
};

}  // namespace sparsight
