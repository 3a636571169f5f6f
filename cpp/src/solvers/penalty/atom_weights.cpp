#include "solvers/penalty/atom_weights.hpp"

#include <limits>

#include "base/checks.hpp"
#include "linalg/rows.hpp"

namespace sparsight {
namespace {

constexpr double kLargestWeight = 1e30;

}  // namespace

void AtomWeights::read(const RealMatrix& weights, Index row) {
  std::visit([&](auto view) { read_row(view.row(row), row); }, weights);
}

template <class T>
void AtomWeights::read_row(const T* weights, Index row) {
  if constexpr (std::is_same_v<T, float>) {
    floats_ = weights;
  } else {
    doubles_ = weights;
  }
  const Index n = atoms_->size();
  if (table_.use_count() != 1) table_ = std::make_shared<Table>();
  table_->inverses.resize(n + kPadding);
  table_->free_atoms.clear();
  for (Index j = 0; j < n; ++j) {
    const double weight = weights[j];
    if (weight >= 1 / kLargestWeight && weight <= kLargestWeight) continue;
    require(weight == 0, "weights must be 0 or lie from ", 1 / kLargestWeight, " to ",
            kLargestWeight, ", but row ", row, " holds ", weight, " for atom ", j,
            weight > 1 ? "; to forbid an atom use exclude" : "");
    if (atoms_->norm(j) > 0) table_->free_atoms.push_back(static_cast<AtomId>(j));
  }

  // Each atom's length over its weight, or zero if it is free.
  using Lanes = simd::Vec<double>;
  const auto for_each_ratio = [&](auto visit) {
    across<double>(n, [&](Index at, auto load) {
      visit(at, load(weights) > 0 ? load(atoms_->norms()) / load(weights) : Lanes{});
    });
  };
  Lanes most{};
  Lanes negated_least = simd::splat(-std::numeric_limits<double>::infinity());
  for_each_ratio([&](Index, Lanes ratios) {
    most = simd::max(most, ratios);
    negated_least = ratios > 0 ? simd::max(negated_least, -ratios) : negated_least;
  });
  const double largest = simd::largest<double>(most);
  scale_ = largest > 0 ? largest : atoms_->max_norm();
  least_inverse_ = std::min(1.0, -simd::largest<double>(negated_least) / scale_);
  const double factor = 1 / scale_;
  for_each_ratio([&](Index at, Lanes ratios) {
    const auto narrow = __builtin_convertvector(factor * ratios, simd::Vec<float, Vector::kLanes>);
    std::memcpy(&table_->inverses[at], &narrow, sizeof narrow);
  });
}

}  // namespace sparsight
