#include "solvers/scan/set_scores.hpp"

#include "solvers/scan/pursuit_score.hpp"

namespace sparsight {
namespace {

// Vectors of atoms whose sums stay in registers while the signals pass by.
constexpr int kVectors = 4;

}  // namespace

template <class T>
SetScores<T>::SetScores(Index n_atoms, Selection selection)
    : n_atoms_(n_atoms),
      length_(round_up(n_atoms, kVectors * simd::kLanes<T>)),
      // Rows a power of two apart would share cache sets.
      stride_(length_ + kPadding),
      by_residual_(selection == Selection::kResidual),
      room_(length_),
      scores_(length_) {}

template <class T>
void SetScores<T>::start(Index n_signals) {
  n_signals_ = n_signals;
  correlations_.reserve(n_signals * stride_);
  for (Index i = 0; i < n_signals; ++i)
    std::fill(correlations(i) + n_atoms_, correlations(i) + length_, T{0});
  std::fill(std::fill_n(room_.data(), n_atoms_, T{1}), room_.data() + length_, T{0});
}

template <class T>
template <bool Moves>
AtomId SetScores<T>::pass(const T* products, const T* steps) {
  using Lanes = simd::Vec<T>;
  constexpr Index kLanes = simd::kLanes<T>;
  T* const room = room_.data();
  T* const scores = scores_.data();
  T* const rows = correlations_.data();
  const Index stride = stride_;
  const Index n_signals = n_signals_;
  const bool by_residual = by_residual_;
  Lanes top{};
  for (Index first = 0; first < length_; first += kVectors * kLanes) {
    Lanes along[kVectors] = {};
    Lanes sums[kVectors] = {};
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      if constexpr (Moves) along[v] = simd::load(products + first + v * kLanes);
    }
    for (Index i = 0; i < n_signals; ++i) {
      T* row = rows + i * stride + first;
      const T step = Moves ? steps[i] : 0;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const Lanes values = simd::load(row + v * kLanes) - step * along[v];
        simd::store(row + v * kLanes, values);
        sums[v] += values * values;
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Index at = first + v * kLanes;
      const Lanes left = simd::load(room + at) - (by_residual ? along[v] * along[v] : Lanes{});
      const Lanes score = pursuit_score<T>(sums[v], left, by_residual);
      simd::store(room + at, left);
      simd::store(scores + at, score);
      top = simd::max(top, score);
    }
  }
  const T most = simd::largest<T>(top);
  if (!(most > kLeastScore<T>)) return -1;
  const auto first_lane = [&](Index at) {
    return std::countr_one(simd::greater<T>(simd::splat(most), simd::load(scores + at)));
  };
  Index at = 0;
  while (first_lane(at) == kLanes) at += kLanes;
  return static_cast<AtomId>(at + first_lane(at));
}

template <class T>
AtomId SetScores<T>::update(const T* products, const T* steps) {
  return pass<true>(products, steps);
}

template <class T>
AtomId SetScores<T>::best() {
  return pass<false>(nullptr, nullptr);
}

template class SetScores<float>;
template class SetScores<double>;

}  // namespace sparsight
