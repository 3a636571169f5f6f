#include "solvers/l1/whole_set.hpp"

#include <bit>

namespace sparsight {
namespace {

// Vectors of correlations that stay in registers while the active atoms' rows pass by.
constexpr int kVectors = simd::kBytes == 64 ? 4 : 8;
constexpr Index kLanes = simd::kLanes<float>;
constexpr Index kTile = kVectors * kLanes;
static_assert(Gram<float>::kRowStep % kTile == 0);

// A scan of more values than this costs more than a step on a shortlist, with its share of a round.
constexpr Index kMostValuesInScan = 32768;

}  // namespace

WholeSet::WholeSet(const L1Problem& problem, const Gram<float>& gram)
    : gram_(gram),
      n_atoms_(problem.job.atoms().size()),
      length_(round_up(n_atoms_, kTile)),
      max_support_(kMostValuesInScan / length_),
      positive_(problem.options.positive),
      products_(length_),
      correlations_(length_),
      scales_(length_),
      coef_(max_support_ + kPadding) {
  std::fill_n(products_.data(), length_, 0.0F);
  std::fill_n(scales_.data(), length_, 0.0F);
}

void WholeSet::load(Iterate& iterate, const AtomWeights& weights, const float* products,
                    Index max_steps) {
  iterate_ = &iterate;
  weights_ = &weights;
  // Ties could make the steps cycle.
  max_steps_ = std::min(max_steps, 4 * max_support_);
  std::copy_n(products, n_atoms_, products_.data());
  std::copy_n(weights.inverses(), n_atoms_, scales_.data());
  for (const AtomId atom : iterate.support.excluded()) ignore(atom);
}

// Positive floats are ordered as integers are. So with its atom's number in place of its last bits,
// one maximum finds both the best score and where it is.
double WholeSet::scan() {
  using Lanes = simd::Vec<float>;
  using Bits = simd::Vec<std::int32_t>;
  constexpr std::int32_t kNumberBits = kMostAtoms - 1;
  const Bits kept = simd::splat<std::int32_t>((positive_ ? -1 : 0x7FFFFFFF) & ~kNumberBits);
  const AtomSpan active = iterate_->support.atoms();
  const double* coef = iterate_->support.coef().data();
  float* const weights = coef_.data();
  for (Index i = 0; i < std::ssize(active); ++i) weights[i] = static_cast<float>(coef[i]);

  const float* const products = products_.data();
  const float* const scales = scales_.data();
  float* const correlations = correlations_.data();
  Bits top{};
  Bits numbers = simd::iota<std::int32_t>();
  for (Index first = 0; first < length_; first += kTile) {
    Lanes sums[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) sums[v] = simd::load(products + first + v * kLanes);
    for (Index i = 0; i < std::ssize(active); ++i) {
      const float* row = gram_.row(active[i]) + first;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[v] -= weights[i] * simd::load(row + v * kLanes);
    }
    Bits keys[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v, numbers += std::int32_t{kLanes}) {
      simd::store(correlations + first + v * kLanes, sums[v]);
      keys[v] = (Bits(sums[v] * simd::load(scales + first + v * kLanes)) & kept) | numbers;
    }
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; v += 2) top = simd::max(top, simd::max(keys[v], keys[v + 1]));
  }
  const std::int32_t key = simd::largest<std::int32_t>(top);
  best_atom_ = key & kNumberBits;
  return std::bit_cast<float>(key & ~kNumberBits);
}

}  // namespace sparsight
