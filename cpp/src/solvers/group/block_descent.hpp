#pragma once

#include "solvers/group/working_groups.hpp"

namespace sparsight {

// The group lasso on a working set, by a proximal gradient step on each group in turn. A sweep
// reads the atoms twice and factorises nothing, so it beats Newton's method where the groups are
// far from parallel and many are active.
class BlockDescent {
 public:
  explicit BlockDescent(const GroupProblem& problem)
      : problem_(problem), curvatures_(problem.groups.size()) {}

  // Moves `coef`, which has an entry for each working atom, and `residual` with it. Returns the
  // largest miss of an optimality condition that it met on the way, relative to the penalty.
  double sweep(const WorkingGroups& working, double penalty, Vector& coef, Vector& residual);

  // Forgets the earlier sweeps. Call it when the working set changes.
  void restart() { n_kept_ = 0; }

 private:
  // Anderson's extrapolation from this many sweeps (Bertrand and Massias, 2021).
  static constexpr Index kMemory = 4;

  void extrapolate(const WorkingGroups& working, double penalty, Vector& coef, Vector& residual);

  const GroupProblem& problem_;
  // About the largest eigenvalue of each group's Gram matrix, or zero until it is needed. A step
  // converges for any value above half the true one.
  std::vector<double> curvatures_;
  Vector change_;
  Index n_kept_ = 0;
  Vector kept_coef_[kMemory + 1];
  Vector kept_residuals_[kMemory + 1];
  Cholesky cholesky_;
  Vector weights_;
};

}  // namespace sparsight
