#include "solvers/scan/omp_scores.hpp"

#include "solvers/scan/pursuit_score.hpp"

namespace sparsight {

template <class T>
OmpScores<T>::OmpScores(const Atoms& atoms, const OmpOptions& options)
    : n_atoms_(atoms.size()),
      length_(round_up(n_atoms_, kTile)),
      by_residual_(options.selection == Selection::kResidual),
      n_one_sided_(options.positive ? atoms.n_stored() : 0),
      correlations_(length_ + kPadding),
      room_(length_ + kPadding),
      tile_scores_(length_ / kVectors) {}

template <class T>
void OmpScores<T>::start(AtomSpan excluded) {
  std::fill_n(correlations_.data(), length_ + kPadding, T{0});
  std::fill(std::fill_n(room_.data(), n_atoms_, T{1}), room_.data() + length_ + kPadding, T{0});
  for (const AtomId atom : excluded) hide(atom);
}

template <class T>
void OmpScores<T>::set_squared_norms(Index first, Index count, const T* squared_norms) {
  T* room = room_.data() + first;
  for (Index at = 0; at < count; at += simd::kLanes<T>) {
    Lanes factors = simd::load(squared_norms + at);
    if (!by_residual_) factors = factors > kLeastRoom<T> * kLeastRoom<T> ? 1 / factors : Lanes{};
    const Lanes old = simd::load(room + at);
    simd::store(room + at, simd::iota<T>() < static_cast<T>(count - at) ? old * factors : old);
  }
}

template <class T>
void OmpScores<T>::update(Index first, Index count, const T* products, T step, bool spanned) {
  T* correlations = correlations_.data() + first;
  T* room = room_.data() + first;
  spanned = spanned && by_residual_;
  for (Index at = 0; at < count; at += simd::kLanes<T>) {
    const Lanes along = simd::load(products + at);
    simd::store(correlations + at, simd::load(correlations + at) - step * along);
    if (spanned) simd::store(room + at, simd::load(room + at) - along * along);
  }
}

template <class T>
AtomId OmpScores<T>::update(SpanProducts<T>& span, T step) {
  const T* gram_row = span.gram_row();
  // Passes alternate in direction, so that rows which overflow the cache are reused before they
  // are evicted. The new row comes from memory, and is fetched some tiles ahead.

  const bool forward = span.size() % 2 == 1;
  const Index stride = forward ? kTile : -kTile;
  const Index start = forward ? 0 : length_ - kTile;

  const auto prefetch = [&](Index first) {
    if (first >= 0 && first < length_) simd::prefetch(gram_row + first, kTile);
  };
  constexpr Index kAhead = 6;
  for (Index i = 0; i < kAhead; ++i) prefetch(start + i * stride);
  for (Index first = start; first >= 0 && first < length_; first += stride) {
    prefetch(first + kAhead * stride);
    if (by_residual_) {
      update_tile<true>(first, span, step);
    } else {
      update_tile<false>(first, span, step);
    }
  }
  return leader();
}

template <class T>
template <bool ByResidual>
inline void OmpScores<T>::update_tile(Index first, SpanProducts<T>& span, T step) {
  constexpr Index kLanes = simd::kLanes<T>;
  Lanes sums[kVectors];
  span.compute_tile(first, sums);

  T* const correlations = correlations_.data() + first;
  T* const room = room_.data() + first;
  Lanes top{};
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    const Index at = i * kLanes;
    const Lanes along = sums[i];
    const Lanes new_correlations = simd::load(correlations + at) - step * along;
    Lanes new_room = simd::load(room + at);
    simd::store(correlations + at, new_correlations);
    if constexpr (ByResidual) {
      new_room -= along * along;
      simd::store(room + at, new_room);
    }
    top =
        simd::max(top, pursuit_score<T>(new_correlations * new_correlations, new_room, ByResidual));
  }
  simd::store(tile_scores_.data() + first / kVectors, top);
}

template <class T>
inline simd::Vec<T> OmpScores<T>::scores(Index at) const {
  Lanes correlations = simd::load(correlations_.data() + at);
  if (at < n_one_sided_) {
    const auto one_sided = simd::iota<T>() < static_cast<T>(n_one_sided_ - at);
    correlations = one_sided ? simd::max(correlations, Lanes{}) : correlations;
  }
  return pursuit_score<T>(correlations * correlations, simd::load(room_.data() + at), by_residual_);
}

template <class T>
AtomId OmpScores<T>::best() {
  for (Index first = 0; first < length_; first += kTile) {
    Lanes top{};
    for (Index at = first; at < first + kTile; at += simd::kLanes<T>) {
      top = simd::max(top, scores(at));
    }
    simd::store(tile_scores_.data() + first / kVectors, top);
  }
  return leader();
}

template <class T>
void OmpScores<T>::list_rivals(AtomId best, T share, std::vector<AtomId>& rivals) const {
  const Lanes least = simd::splat(share * score(best));
  rivals.clear();
  for (Index first = 0; first < length_; first += kTile) {
    if (simd::greater<T>(simd::load(tile_scores_.data() + first / kVectors), least) == 0) continue;
    for (Index at = first; at < first + kTile; at += simd::kLanes<T>) {
      for_each_bit(simd::greater<T>(scores(at), least), at,
                   [&](Index atom) { rivals.push_back(static_cast<AtomId>(atom)); });
    }
  }
}

// Of atoms with equal scores, the first.
template <class T>
AtomId OmpScores<T>::leader() const {
  constexpr Index kLanes = simd::kLanes<T>;
  Lanes top{};
  Lanes tiles{};  // negated, so that the first is the largest
  Lanes tile{};
  for (Index at = 0; at < length_ / kVectors; at += kLanes, tile -= 1) {
    const Lanes values = simd::load(tile_scores_.data() + at);
    tiles = values > top ? tile : tiles;
    top = simd::max(top, values);
  }
  const T most = simd::largest<T>(top);
  if (!(most > kLeastScore<T>)) return -1;
  const Index first = -static_cast<Index>(simd::largest<T>(top == most ? tiles : tile)) * kTile;
  std::uint64_t behind = 0;
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    behind |= std::uint64_t{simd::greater<T>(simd::splat(most), scores(first + i * kLanes))}
              << (i * kLanes);
  }
  return static_cast<AtomId>(first + std::countr_one(behind));
}

template class OmpScores<float>;
template class OmpScores<double>;

}  // namespace sparsight
