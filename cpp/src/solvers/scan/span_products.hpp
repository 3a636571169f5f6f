#pragma once

#include <vector>

#include "linalg/tile.hpp"
#include "sparsight/views.hpp"

namespace sparsight {

// Every atom's products with the orthonormal directions that a pursuit's atoms span, which are the
// columns of the Gram matrix's Cholesky factor. Those with the next direction, which atom a brings,
// are
//
//   p = (row a of the Gram matrix - the sum over directions t of p_t[a] p_t) / a's distance.
//
// A long pursuit spends its time reading them, so in float it can keep all but the first few in 16
// bits. Those few hold what the atoms have in common, which would magnify the rounding.
template <class T>
class SpanProducts {
 public:
  using Lanes = simd::Vec<T>;
  // Atoms are taken in tiles that fill the registers.
  static constexpr int kVectors = simd::kBytes == 64 ? 4 : 8;
  static constexpr Index kTile = kVectors * simd::kLanes<T>;

  // `length` is whole tiles. If `most_packed` is not zero, there are at most that many directions,
  // and they are packed.
  SpanProducts(Index length, Index most_packed)
      : length_(length),
        packs_(most_packed > 0 && std::is_same_v<T, float>),
        n_pairs_(divide_up(most_packed, 2)),
        packed_(n_pairs_ * length) {}

  void clear() { size_ = 0; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] const T* gram_row() const { return gram_row_; }

  // Call this, and then compute_tile() for each tile.
  void begin_direction(AtomId atom, const T* gram_row, double distance) {
    gram_row_ = gram_row;
    scale_ = static_cast<T>(1 / distance);
    n_plain_ = packs_ ? std::min(size_, kPlainDirections) : size_;
    n_packed_ = size_++ - n_plain_;
    weights_.resize(n_plain_);
    for (Index t = 0; t < n_plain_; ++t) weights_[t] = plain_[t * stride() + atom];
    packed_weights_.resize(divide_up(n_packed_, 2));
    for (Index t = 0; t < std::ssize(packed_weights_); ++t)
      packed_weights_[t] = packed_[atom / kTile * kTile * n_pairs_ + t * kTile + atom % kTile];
    if (const Index room = (n_plain_ + 1) * stride(); room > plain_.capacity())
      plain_.grow(2 * room);
  }

  [[gnu::always_inline]] void compute_tile(Index first, Lanes (&products)[kVectors]) {
    sum_packed(first, products);
    const T* row = plain_.data() + first;
    for (Index t = 0; t < n_plain_; ++t, row += stride()) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) products[v] += weights_[t] * simd::load(row + v * kLanes);
    }
    const T* gram_row = gram_row_ + first;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      products[v] = scale_ * (simd::load(gram_row + v * kLanes) - products[v]);
    if (packs_ && n_plain_ == kPlainDirections) {
      pack(first, products);
      return;
    }
    T* to = plain_.data() + n_plain_ * stride() + first;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) simd::store(to + v * kLanes, products[v]);
  }

 private:
  static constexpr Index kLanes = simd::kLanes<T>;
  static constexpr Index kPlainDirections = 3;
  using Integers = simd::Vec<std::int32_t>;

  // An odd number of cache lines, so that a tile's rows spread over the cache sets.
  [[nodiscard]] Index stride() const { return length_ + kCacheLine / Index{sizeof(T)}; }

  // An atom's products have length at most 1, so the sums cannot overflow.
  [[gnu::always_inline]] void sum_packed(Index first, Lanes (&products)[kVectors]) const {
    if constexpr (std::is_same_v<T, float>) {
      Tile<PackedInt16, 1, kVectors> tile;
      if (n_packed_ > 0)
        tile.add(packed_weights_.data(), 0, 1, packed_.data() + first * n_pairs_, kTile,
                 std::ssize(packed_weights_));
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        products[v] =
            __builtin_convertvector(tile.sums[0][v], Lanes) * (1 / (kFullScale * kFullScale));
      }
    } else {
      std::fill_n(products, kVectors, Lanes{});
    }
  }

  // Two directions share a row: the even one takes the low halves, and the odd one the high.
  [[gnu::always_inline]] void pack(Index first, const Lanes (&products)[kVectors]) {
    if constexpr (std::is_same_v<T, float>) {
      // Added to a small number, this leaves it rounded to an integer in the low bits.
      constexpr float kRounder = 3 << 22;
      using Words = simd::Vec<std::uint32_t>;
      PackedInt16* to = packed_.data() + first * n_pairs_ + n_packed_ / 2 * kTile;
      const bool high = n_packed_ % 2 == 1;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v, to += kLanes) {
        const auto words = Words(products[v] * kFullScale + kRounder);
        simd::store(to, high ? simd::load(to) | Integers(words << 16U) : Integers(words & 0xFFFFU));
      }
    }
  }

  Index length_;
  bool packs_;
  Index n_pairs_;
  Index size_ = 0;
  Buffer<T> plain_;
  Buffer<PackedInt16> packed_;  // tile by tile

  // Of the direction being computed.
  const T* gram_row_ = nullptr;
  T scale_ = 0;
  Index n_plain_ = 0;
  Index n_packed_ = 0;
  std::vector<T> weights_;
  std::vector<PackedInt16> packed_weights_;
};

}  // namespace sparsight
