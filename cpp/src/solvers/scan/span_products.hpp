#pragma once

#include <vector>

#include "linalg/tile.hpp"
#include "linalg/vector.hpp"

namespace sparsight {

// Every atom's products p with the unit direction that a pursuit's new atom a adds to the span.
// With G the Gram matrix, and w the weights of a's projection on the earlier atoms i,
//
//   p * a's distance = G_a - the sum of w_i G_i = G_a - the sum over earlier directions t of p_t[a]
//   p_t.
//
// A long pursuit spends its time reading those rows. The first form stores nothing. The second has
// no large weights, so in float it can pack its rows into 16 bits; but not the first few, which
// hold what the atoms have in common and would magnify the rounding.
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
        n_pairs_(divide_up(most_packed, 2)),
        plain_(packs() ? kPlainDirections * length : 0),
        packed_(n_pairs_ * length) {}

  void clear() {
    size_ = 0;
    terms_.clear();
  }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] const T* gram_row() const { return gram_row_; }

  // Call this, and then compute_tile() for each tile.
  void begin_direction(AtomId atom, const T* gram_row, const Vector& projection, double distance) {
    if (size_ > 0 && !packs()) terms_.push_back({gram_row_});
    if (size_ > 0 && packs() && size_ <= kPlainDirections)
      terms_.push_back({plain_.data() + (size_ - 1) * length_});
    for (Index t = 0; t < std::ssize(terms_); ++t)
      terms_[t].weight = packs() ? terms_[t].row[atom] : static_cast<T>(projection[t]);
    n_packed_ = size_++ - std::ssize(terms_);
    packed_weights_.resize(divide_up(n_packed_, 2));
    for (Index t = 0; t < std::ssize(packed_weights_); ++t) {
      packed_weights_[t] = packed_[atom / kTile * kTile * n_pairs_ + t * kTile + atom % kTile];
    }
    gram_row_ = gram_row;
    scale_ = static_cast<T>(1 / distance);
  }

  [[gnu::always_inline]] void compute_tile(Index first, Lanes (&products)[kVectors]) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) products[v] = Lanes{};
    if (n_packed_ > 0) sum_packed(first, products);
    for (const Term& term : terms_) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v)
        products[v] += term.weight * simd::load(term.row + first + v * kLanes);
    }
    const T* gram_row = gram_row_ + first;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      products[v] = scale_ * (simd::load(gram_row + v * kLanes) - products[v]);
    if (!packs()) return;
    if (size_ > kPlainDirections) {
      pack(first, products);
      return;
    }
    T* to = plain_.data() + (size_ - 1) * length_ + first;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) simd::store(to + v * kLanes, products[v]);
  }

 private:
  static constexpr Index kLanes = simd::kLanes<T>;
  static constexpr Index kPlainDirections = 3;
  using Integers = simd::Vec<std::int32_t>;

  struct Term {
    const T* row;
    T weight = 0;
  };

  [[nodiscard]] bool packs() const { return std::is_same_v<T, float> && n_pairs_ > 0; }

  // An atom's products have length at most 1, so the sums cannot overflow.
  [[gnu::always_inline]] void sum_packed(Index first, Lanes (&products)[kVectors]) const {
    if constexpr (std::is_same_v<T, float>) {
      Tile<PackedInt16, 1, kVectors> tile;
      tile.add(packed_weights_.data(), 0, 1, packed_.data() + first * n_pairs_, kTile,
               std::ssize(packed_weights_));
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        products[v] =
            __builtin_convertvector(tile.sums[0][v], Lanes) * (1 / (kFullScale * kFullScale));
      }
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

  Index n_pairs_;
  Index size_ = 0;
  Buffer<T> plain_;
  Buffer<PackedInt16> packed_;  // tile by tile

  // Of the direction being computed.
  const T* gram_row_ = nullptr;
  T scale_ = 0;

  Index n_packed_ = 0;
  std::vector<Term> terms_;
  std::vector<PackedInt16> packed_weights_;
};

}  // namespace sparsight
