#pragma once

#include "solvers/group/working_groups.hpp"

namespace sparsight {

// Ridge regression on the working groups, with a variance v_g >= 0 for each:
//
//   min 1/2 |y - Dx|^2 + 1/2 sum |x_g|^2 / v_g.
//
// With M = I + sum v_g D_g' D_g, the residual is r = M^-1 y, the code is x_g = v_g c_g for the
// correlations c_g = D_g r, and the minimum is y . r / 2.
class RidgeFit {
 public:
  virtual ~RidgeFit() = default;

  // Both must stay as they are until the next call.
  virtual void load(const WorkingGroups& working, const Vector& signal) = 0;

  // Sets each working atom's correlation, and returns the minimum.
  virtual double fit(const Vector& variances, Vector& correlations) = 0;

  // The upper triangle of the minimum's Hessian in the variances, u_g . M^-1 u_h for u_g = D_g'
  // c_g, at the last fit.
  virtual void hessian(const Vector& correlations, Matrix& out) = 0;

  // The last fit's residual, if it is known more accurately than y - Dx would give it.
  [[nodiscard]] virtual const Vector* residual() const = 0;
};

// Factorises a matrix with a row for each active atom.
std::unique_ptr<RidgeFit> make_atom_space_fit(const GroupProblem& problem);

// Factorises M itself, which has a row for each feature.
std::unique_ptr<RidgeFit> make_feature_space_fit(const GroupProblem& problem);

// A group this large is added to M faster from its covariance than from its atoms.
inline constexpr Index kLeastCachedGroup = 12;

}  // namespace sparsight
