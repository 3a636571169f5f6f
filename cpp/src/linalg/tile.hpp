#pragma once

#include <type_traits>

#include "linalg/packed_int16.hpp"
#include "linalg/simd.hpp"

namespace sparsight {

// The rows, and the vectors in each, of a tile that fills the registers along with its operands.
inline constexpr int kTileRows = 6;
inline constexpr int kTileColumns = simd::kRegisters / 8;

// A block of a matrix product that stays in registers. T is float, double or PackedInt16, and Fused
// is as for simd::add_pairs.
template <class T, int Rows, int Columns, bool Fused = false>
struct Tile {
  simd::Vec<T> sums[Rows][Columns] = {};

  // To sums(r, c), adds scalars[r row_step + k depth_step] times vector c of vectors[k stride], for
  // each k below `depth`.
  [[gnu::always_inline]] void add(const T* scalars, Index row_step, Index depth_step,
                                  const T* vectors, Index stride, Index depth) {
    for (Index k = 0; k < depth; ++k, scalars += depth_step, vectors += stride) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const auto scalar = simd::splat(scalars[r * row_step]);
#pragma GCC unroll 8
        for (int c = 0; c < Columns; ++c) {
          const auto vector = simd::load(vectors + c * simd::kLanes<T>);
          if constexpr (std::is_same_v<T, PackedInt16>) {
            simd::add_pairs<Fused>(sums[r][c], scalar, vector);
          } else {
            sums[r][c] += scalar * vector;
          }
        }
      }
    }
  }

  [[gnu::always_inline]] void store(T* to, Index stride) const {
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Columns; ++i) {
      const int r = i / Columns;
      const int c = i % Columns;
      simd::store(to + r * stride + c * simd::kLanes<T>, sums[r][c]);
    }
  }
};

}  // namespace sparsight
