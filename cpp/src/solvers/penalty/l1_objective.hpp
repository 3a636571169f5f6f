// What the l1 methods share: the problem in unit terms, and the writing of codes with their gaps.
#pragma once

#include <optional>
#include <vector>

#include "solvers/batch/driver.hpp"
#include "solvers/penalty/atom_weights.hpp"
#include "solvers/penalty/duality.hpp"
#include "sparsight/lasso.hpp"

namespace sparsight {

// The l1 problems of a whole batch.
struct L1Problem {
  const Job& job;
  const LassoOptions& options;
  MatrixView<const double> levels;  // each row from the largest down
  AtomWeights common_weights;       // unless each signal has its own

  [[nodiscard]] bool penalised() const { return options.form == Form::kPenalty; }
  [[nodiscard]] const Precision& precision() const { return Precision::of(job.is_float()); }
  // Whether there is no ridge, weights or mask.
  [[nodiscard]] bool is_plain() const {
    return options.ridge == 0 && cols(options.weights) == 0 && !job.is_masked();
  }
};

// One signal's problem, with the signal and the atoms at unit length and the l1 norm weighted by
// AtomWeights. All levels and norms here are in those terms.
class L1Objective {
 public:
  explicit L1Objective(const L1Problem& problem)
      : problem_(problem), job_(problem.job), weights_(problem.common_weights) {}

  void start(Index signal);

  [[nodiscard]] const AtomWeights& weights() const { return weights_; }
  [[nodiscard]] double level(Index position) const {
    return problem_.levels.row_for(signal_)[position] / job_.norm(signal_) /
           (problem_.penalised() ? weights_.scale() : 1);
  }

  // Always true of the penalised form.
  [[nodiscard]] bool meets_bound(double level, const Code& code) const {
    return problem_.penalised() ||
           job_.meets_bound(code.residual_norm / job_.norm(signal_), level, 1);
  }
  // Whether the ray is orthogonal to every allowed atom, yet has more of the signal along it than
  // the bound allows. Then no code can meet the bound.
  [[nodiscard]] bool proves_infeasible(double level, const DualRay& ray) const;

  // Writes the leading levels at which the code is zero whatever the atoms are, and counts them.
  [[nodiscard]] Index write_trivial_levels(std::span<Code> codes) const;

  // Rounds unit coefficients to the output's precision, and writes the terms and the residual's
  // norm, for a plain problem. Returns the l1 norm.
  double write_terms(const Vector& unit, AtomSpan atoms, std::span<double> coef, Code& code) const;

  // The parts of the objective besides the residual.
  struct Cost {
    double l1_norm = 0;
    double ridge = 0;     // twice its term
    double rounding = 0;  // what the coefficients' rounding alone may add
  };
  [[nodiscard]] double value(double level, double residual_norm, const Cost& cost) const;

  // Writes the gap of a code that has its residual's norm, and returns it as a share of the
  // objective.
  double write_gap(double level, const Cost& cost, const DualRay& ray, Code& code) const;

 private:
  const L1Problem& problem_;
  const Job& job_;
  Index signal_ = 0;
  AtomWeights weights_;
};

}  // namespace sparsight
