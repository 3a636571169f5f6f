#include "linalg/inverse_factor.hpp"

#include <cmath>

#include "linalg/transpose.hpp"

namespace sparsight {

using simd::load;
using simd::store;
using Lanes = simd::Vec<double>;
constexpr Index kLanes = Vector::kLanes;

double InverseFactor::solve(const Vector& right_side, Vector& solution) const {
  solution.set_zero(size_);
  const double* in = right_side.data();
  double* out = solution.data();
  Lanes total{};
  for (Index first = 0; first < size_; first += kGroup) {
    const double* rows = rows_.data() + offset(first);
    const Index n = length(first);
    Lanes sums[kGroup];
#pragma GCC unroll 8
    for (int i = 0; i < kGroup; ++i) sums[i] = Lanes{};
    for (Index at = 0; at < n; at += kLanes) {
#pragma GCC unroll 8
      for (int i = 0; i < kGroup; ++i) sums[i] += load(rows + i * n + at) * load(in + at);
    }
    double dots[kGroup];
#pragma GCC unroll 4
    for (int i = 0; i < kGroup; i += kLanes) {
      const Lanes some = simd::sum_each<double>(sums + i);
      total += some * some;
      store(dots + i, some);
    }
    for (Index at = 0; at < n; at += kLanes) {
      Lanes sum = load(out + at);
#pragma GCC unroll 8
      for (int i = 0; i < kGroup; ++i) sum += dots[i] * load(rows + i * n + at);
      store(out + at, sum);
    }
  }
  return simd::sum<double>(total);
}

void InverseFactor::append(const Vector& projection, double squared_distance) {
  if (size_ % kGroup == 0) {
    const Index end = offset(size_ + kGroup) + kLanes;  // remove() reads one element past a row
    if (end > rows_.capacity()) rows_.grow(std::max<Index>(2 * end, 1024));
    std::fill(rows_.data() + offset(size_), rows_.data() + end, 0.0);
  }
  const double scale = 1 / std::sqrt(squared_distance);
  double* row = rows_.data() + offset(size_);
  for (Index at = 0; at < size_; at += kLanes) store(row + at, -scale * projection.lanes(at));
  row[size_++] = scale;
}

// Givens rotations gather the atom's column into one row, which is then dropped. Unscaled, that row
// is the atom's column of G^-1, which is what eliminates it from `solution`.
double InverseFactor::remove(Index position, Vector& solution) {
  const double* own = rows_.data() + offset(position);
  double gathered = own[position];
  double diagonal = gathered * gathered;
  column_.set_zero(size_ - 1);
  double* column = column_.data();
  for (Index at = 0; at < position; ++at) column[at] = gathered * own[at];

  const Index split = position / kLanes * kLanes;
  const Lanes lane = simd::iota<double>();
  const auto before = lane < static_cast<double>(position - split);
  for (Index i = position + 1; i < size_; ++i) {
    const double* from = rows_.data() + offset(i);
    double* to = rows_.data() + offset(i - 1);
    const double entry = from[position];
    diagonal += entry * entry;
    const double norm = std::sqrt(diagonal);
    const double inverse = 1 / (norm * gathered);
    const double keep = gathered * gathered * inverse;
    const double take = entry * inverse;
    gathered = norm;
    const auto rotate = [&](Index at, Lanes values) {
      const Lanes carried = load(column + at);
      store(to + at, keep * values - take * carried);
      store(column + at, carried + entry * values);
    };
    const auto inside = [&](Index at, Lanes values) {
      return lane < static_cast<double>(i - at) ? values : Lanes{};
    };
    for (Index at = 0; at < split; at += kLanes) rotate(at, load(from + at));
    rotate(split, inside(split, before ? load(from + split) : load(from + split + 1)));
    Index at = split + kLanes;
    for (; at + kLanes <= i; at += kLanes) rotate(at, load(from + at + 1));
    if (at < i) rotate(at, inside(at, load(from + at + 1)));
  }
  --size_;
  std::fill_n(rows_.data() + offset(size_), length(size_), 0.0);

  const double weight = solution[position];
  solution.erase(position);
  solution.add(-weight / diagonal, column_);
  return weight * weight / diagonal;
}

}  // namespace sparsight
