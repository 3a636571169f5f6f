#pragma once

#include "linalg/inverse_factor.hpp"
#include "solvers/group/ridge_fit.hpp"

namespace sparsight {

// The group lasso on a working set, by Newton's method in one variance for each group. Since
//
//   penalty |x_g| = the minimum over v_g >= 0 of (|x_g|^2 / v_g + penalty^2 v_g) / 2,
//
// it is the minimum over v >= 0 of f(v) = RidgeFit's minimum + penalty^2 / 2 sum v_g. That is
// smooth and convex, with gradient (penalty^2 - |c_g|^2) / 2, and each evaluation is an exact
// solve, so atoms that are nearly parallel do not slow it.
class VarianceNewton {
 public:
  // Loads the fit, and takes the variances that suit `coef`, which has an entry for each working
  // atom.
  void start(RidgeFit& fit, const WorkingGroups& working, const Vector& signal, double penalty,
             const Vector& coef);
  void read(Vector& coef) const;

  // The largest miss of an optimality condition, relative to the penalty.
  [[nodiscard]] double violation() const { return violation_; }

  // Returns false, and leaves the variances as they were, if rounding hides any progress.
  bool step(const Worker& worker);

 private:
  void evaluate();
  // Sets change_ to a feasible step that lowers the quadratic model.
  void minimise_model();

  RidgeFit* fit_ = nullptr;
  const WorkingGroups* working_ = nullptr;
  double penalty_ = 0;
  Vector variances_;

  double value_ = 0;
  double violation_ = 0;
  Vector correlations_;
  Vector norms_;  // of each group's correlations
  Vector gradient_;

  Matrix hessian_;
  InverseFactor factor_;
  std::vector<Index> moving_;
  Vector scales_;
  Vector column_;
  Vector direction_;
  Vector change_;
  Vector previous_;
};

}  // namespace sparsight
