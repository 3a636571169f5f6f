#pragma once

#include "solvers/support/support.hpp"

namespace sparsight {

// How an iterate's overlaps between atoms are computed. It only ever moves down this list.
enum class OverlapPrecision {
  kFloat,        // refinement against the true residual removes their error
  kFloatFailed,  // the support is too ill-conditioned for that; no step is taken until kDouble
  kDouble,       // a projection is corrected against the atoms if it comes close to their span
  kCorrected,    // the support holds such an atom, so every projection is corrected
};

// An active atom.
struct Term {
  AtomId atom;
  double coef;
  double weighted_sign;
};

// The solution, among the atoms seen so far, of min 1/2 |y - Dx|^2 + penalty * sum w_j |x_j| with
// unit atoms. An active atom's correlation is therefore penalty * w_j sign(x_j).
struct Iterate {
  // Stands for the weight of a free atom that must stay positive, so that it still has a sign.
  static constexpr double kWeightless = 1e-100;

  Iterate(const Job& job, double ridge) : support(job, ridge) {}

  [[nodiscard]] bool in_double() const { return precision >= OverlapPrecision::kDouble; }
  // Each update of the factor is computed with the factor itself, so its errors compound. After
  // this many steps it is computed afresh, which costs about as much as those steps did.
  [[nodiscard]] Index refactoring_step() const { return steps_at_factoring + 32 + support.size(); }
  // Notes that rounding in the overlaps decided a step.
  void distrust_float() {
    if (!in_double()) precision = OverlapPrecision::kFloatFailed;
  }
  // Whether no active atom has a weight: every other is at least 1.
  [[nodiscard]] bool costs_nothing() const { return weighted_signs.l1_norm() < 0.5; }

  void list_terms(std::vector<Term>& terms) const {
    terms.resize(support.size());
    for (Index i = 0; i < support.size(); ++i)
      terms[i] = {support.atoms()[i], support.coef()[i], weighted_signs[i]};
  }

  Support support;
  Vector weighted_signs;  // w_j sign(x_j) for each active atom
  double penalty = 0;
  Index steps = 0;
  Index steps_at_factoring = 0;
  OverlapPrecision precision = OverlapPrecision::kFloat;
};

}  // namespace sparsight
