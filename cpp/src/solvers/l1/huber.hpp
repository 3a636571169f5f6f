#pragma once

#include <vector>

#include "solvers/penalty/l1_objective.hpp"

namespace sparsight {

// One unit signal's lasso over stored atoms and an identity block, with the block's coefficients
// eliminated. What remains is l1-penalised Huber regression: a feature whose misfit y - Ax is
// within the threshold is an inlier and costs its square; beyond it the excess is an error.
// Thousands of errors then cost no more than none, whereas an active set would have to factor them
// all.
//
// It takes proximal Newton steps (Lee, Sun and Saunders, 2014) on a working set of atoms. The
// problem is piecewise quadratic, so a full step that leaves the inliers unchanged is exact.
class HuberFit {
 public:
  explicit HuberFit(const L1Problem& problem) : problem_(problem), all_(problem.job.atoms()) {}

  void start(Index signal);

  // Takes steps until no correlation is off by more than `tolerance` times the penalty, rounding
  // stops progress, or steps() reaches `max_steps`. Returns the dual ray of the residual.
  DualRay solve(double penalty, double tolerance, Index max_steps, const Worker& worker);

  // While the signs and inliers stay as they are, the code is linear in the penalty. This finds the
  // end of that line at zero penalty, and returns the residual's norm there.
  double find_line();
  // Moves along the line to `share` of the present penalty.
  void slide(double share);

  // The whole code, errors included, here or at the end of the line.
  void read(bool at_end, std::vector<AtomId>& atoms, std::vector<double>& coef) const;

  [[nodiscard]] const Vector& signal() const { return signal_; }
  [[nodiscard]] Index steps() const { return steps_; }

 private:
  [[nodiscard]] double threshold() const { return penalty_ / all_.relative_norm(all_.n_stored()); }
  // How far an atom's correlation is from optimal, relative to the penalty.
  [[nodiscard]] double violation(AtomId atom, double coef, double correlation) const;

  // The change of the coefficients in slide(). One that would change sign stops at zero.
  [[nodiscard]] Vector along_line(double share) const;

  void update_residual();
  // Chooses the working set from every atom's correlation. Returns the worst violation.
  double scan(DualRay& ray, const Worker& worker);
  // Brings the Hessian up to date with the inliers.
  void update_hessian();
  void add_features(const std::vector<Index>& features, double sign);
  // The minimum of the quadratic model, given the working atoms' correlations.
  [[nodiscard]] Vector minimise_model(const Vector& correlations) const;
  // Moves towards `goal` as far as the objective falls.
  void search_line(const Vector& goal);

  const L1Problem& problem_;
  const Atoms& all_;
  Index index_ = 0;
  double penalty_ = 1;
  Index steps_ = 0;
  Vector signal_;
  Vector misfit_;
  Vector residual_;  // the misfit clipped to the threshold

  std::vector<AtomId> atoms_;
  Vector coef_;
  Vector line_;  // from the coefficients to the end of their line
  // The working atoms at unit length, and their Gram matrix over the features marked as counted.
  Buffer<double> rows_;
  std::vector<double> hessian_;
  std::vector<bool> counted_;
  Buffer<double> gathered_;
};

}  // namespace sparsight
