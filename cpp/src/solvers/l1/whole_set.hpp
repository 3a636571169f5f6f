#pragma once

#include <vector>

#include "solvers/l1/iterate.hpp"
#include "solvers/penalty/l1_objective.hpp"

namespace sparsight {

// As WorkingSet, with every atom of a small dictionary as a candidate. Before each step it computes
// all correlations afresh from the Gram matrix, in float, which for a few hundred atoms is cheaper
// than to keep a shortlist. It proves nothing: the rounds then check its code. It takes no free
// atoms.
class WholeSet {
 public:
  static constexpr Index kMostAtoms = 512;

  WholeSet(const L1Problem& problem, const Gram<float>& gram);

  // Starts from an empty support. `products` are the signal's with all atoms.
  void load(Iterate& iterate, const AtomWeights& weights, const float* products, Index max_steps);

  [[nodiscard]] Iterate& iterate() { return *iterate_; }
  [[nodiscard]] static double noise() { return 0; }
  [[nodiscard]] bool can_step() const {
    return iterate_->steps < max_steps_ && iterate_->support.size() < max_support_ &&
           iterate_->precision == OverlapPrecision::kFloat;
  }

  // Computes all correlations, and returns the best score outside the support, to three digits.
  double scan();
  // These are as they were at the last scan. The array is padded with zeros, and may be
  // overwritten.
  [[nodiscard]] double correlation(Index atom) const { return correlations_[atom]; }
  [[nodiscard]] float* correlations() { return correlations_.data(); }

  // The rest is as for WorkingSet.
  [[nodiscard]] double bound(Index atom) const { return (*weights_)(atom); }
  [[nodiscard]] double weighted_sign(Index atom, double sign) const { return sign * bound(atom); }

  Index worst_violator(double penalty, double slack) {
    return scan() > penalty + slack ? best_atom_ : -1;
  }

  double project(Index atom, Vector& projection) {
    const Support& support = iterate_->support;
    const float* row = gram_.row(atom);
    simd::prefetch(row, length_);
    column_.gather(support.size(), [&](Index i) { return row[support.atoms()[i]]; });
    const double squared_distance =
        1 + support.ridge(static_cast<AtomId>(atom)) - support.factor().solve(column_, projection);
    return iterate_->fills_the_space() ? 0 : std::max(0.0, squared_distance);
  }

  void move(double step, const Vector& direction) { iterate_->support.move(step, direction); }

  void enter(Index atom, double sign, double coef, const Vector& projection,
             double squared_distance) {
    iterate_->append({static_cast<AtomId>(atom), coef, weighted_sign(atom, sign)}, projection,
                     squared_distance);
    ignore(atom);
  }

  double leave(Index position, Vector& solution) {
    const AtomId atom = iterate_->support.atoms()[position];
    scales_[atom] = weights_->inverses()[atom];
    return iterate_->remove(position, solution);
  }

  void ignore(Index atom) { scales_[atom] = 0; }

 private:
  const Gram<float>& gram_;
  Index n_atoms_;
  Index length_;
  Index max_support_;  // beyond which a shortlist is cheaper
  bool positive_;
  Iterate* iterate_ = nullptr;
  const AtomWeights* weights_ = nullptr;
  Index max_steps_ = 0;

  Buffer<float> products_;
  Buffer<float> correlations_;
  Buffer<float> scales_;  // from correlations to scores; zero for an atom that cannot enter
  Buffer<float> coef_;
  Index best_atom_ = -1;
  Vector column_;
};

}  // namespace sparsight
