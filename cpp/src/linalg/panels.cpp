#include "linalg/panels.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "linalg/transpose.hpp"

namespace sparsight {
namespace {

// Elements summed in one go, so that a slice of a panel stays in the cache while rows pass by.
constexpr Index kSlice = 512;

template <class E, int Rows, bool Fused>
void multiply_tile(const E* rows, Index depth, const E* panel, Index length, bool accumulate,
                   typename Panels<E>::Result* out, Index stride) {
  using P = Panels<E>;
  Tile<E, Rows, kTileColumns, Fused> tile;
  tile.add(rows, depth, 1, panel, P::kWidth, length);
#pragma GCC unroll 6
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < kTileColumns; ++j) {
      auto* to = out + i * stride + j * simd::kLanes<E>;
      auto result = __builtin_convertvector(tile.sums[i][j], simd::Vec<typename P::Result>);
      if constexpr (P::kPairs) result *= 1 / (kFullScale * kFullScale);
      simd::store(to, accumulate ? result + simd::load(to) : result);
    }
  }
}

template <class E, bool Fused>
constexpr std::array kTiles = {multiply_tile<E, 1, Fused>, multiply_tile<E, 2, Fused>,
                               multiply_tile<E, 3, Fused>, multiply_tile<E, 4, Fused>,
                               multiply_tile<E, 5, Fused>, multiply_tile<E, kTileRows, Fused>};

}  // namespace

template <class E>
template <class From>
void Panels<E>::convert(const From* values, Index n_features, double scale, E* row) {
  if constexpr (kPairs) {
    using Half [[gnu::may_alias]] = std::int16_t;
    auto* halves = reinterpret_cast<Half*>(row);
    const auto factor = static_cast<From>(scale * kFullScale);
    for (Index i = 0; i < n_features; ++i) {
      const auto value = static_cast<float>(values[i] * factor);
      halves[i] = static_cast<Half>(static_cast<int>(value + std::copysign(0.5F, value)));
    }
    for (Index i = n_features; i < 2 * depth(n_features); ++i) halves[i] = 0;
  } else {
    const auto factor = static_cast<std::common_type_t<E, From>>(scale);
    for (Index i = 0; i < n_features; ++i) row[i] = static_cast<E>(values[i] * factor);
    std::fill(row + n_features, row + depth(n_features), E{0});
  }
}

template <class E>
void Panels<E>::pack(Index count, Index depth, const std::function<void(Index, E*)>& read,
                     Buffer<E>& scratch, E* panel) {
  constexpr Index kLanes = simd::kLanes<E>;
  E* rows = scratch.reserve(kLanes * depth);
  for (Index first = 0; first < kWidth; first += kLanes) {
    const Index used = std::clamp<Index>(count - first, 0, kLanes);
    for (Index i = 0; i < used; ++i) read(first + i, rows + i * depth);
    std::fill(rows + used * depth, rows + kLanes * depth, E{0});
    for (Index at = 0; at < depth; at += kLanes) {
      simd::copy_transposed(rows + at, depth, panel + at * kWidth + first, kWidth);
    }
  }
}

template <class E>
void Panels<E>::multiply(const E* rows, Index n_rows, const E* panels, Index n_panels,
                         Index n_features, Result* out, Index stride) {
  const auto& tiles = simd::has_fused_pairs() ? kTiles<E, kPairs> : kTiles<E, false>;
  const Index padded = depth(n_features);
  const Index used = kPairs ? divide_up(n_features, 2) : n_features;
  for (Index at = 0; at < used; at += kSlice) {
    for (Index p = 0; p < n_panels; ++p) {
      const E* slice = panels + (p * padded + at) * kWidth;
      for (Index i = 0; i < n_rows; i += kTileRows) {
        tiles[std::min<Index>(kTileRows, n_rows - i) - 1](rows + i * padded + at, padded, slice,
                                                          std::min(kSlice, used - at), at > 0,
                                                          out + i * stride + p * kWidth, stride);
      }
    }
  }
}

template <class E>
double Panels<E>::error(Index n_features) {
  const double unit = std::numeric_limits<Result>::epsilon() / 2;
  const Index slices = divide_up(n_features, kSlice);
  if constexpr (kPairs) {
    // Each vector is off by at most half a step in each entry; the integer sums are exact.
    const double off = 0.51 * std::sqrt(n_features) / kFullScale;
    return off * (2 + off) + unit * (slices + 4);
  }
  return unit * (std::min(n_features, kSlice) + slices + 4);
}

template struct Panels<float>;
template struct Panels<double>;
template struct Panels<PackedInt16>;
template void Panels<float>::convert(const float*, Index, double, float*);
template void Panels<float>::convert(const double*, Index, double, float*);
template void Panels<double>::convert(const float*, Index, double, double*);
template void Panels<double>::convert(const double*, Index, double, double*);
template void Panels<PackedInt16>::convert(const float*, Index, double, PackedInt16*);
template void Panels<PackedInt16>::convert(const double*, Index, double, PackedInt16*);

}  // namespace sparsight
