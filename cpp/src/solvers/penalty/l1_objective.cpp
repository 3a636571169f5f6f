#include "solvers/penalty/l1_objective.hpp"

#include <algorithm>

namespace sparsight {

void L1Objective::start(Index signal) {
  signal_ = signal;
  if (rows(problem_.options.weights) > 1) weights_.read(problem_.options.weights, signal);
}

bool L1Objective::proves_infeasible(double level, const DualRay& ray) const {
  // The path's floor is within a factor of 2 of this peak, and is reached to a tolerance.
  const double most = 4 * problem_.precision().orthogonal * weights_.least_inverse() * ray.norm;
  return ray.norm > 0 && ray.peak <= most &&
         !job_.meets_bound(ray.along_signal / ray.norm, level, 1);
}

// No unit atom's correlation exceeds 1, and no weight but a free atom's is below 1.
Index L1Objective::write_trivial_levels(std::span<Code> codes) const {
  const bool free_atoms_help = problem_.penalised() && !weights_.free_atoms().empty();
  const double norm = job_.norm(signal_);
  Index count = 0;
  while (count < std::ssize(codes) && (norm == 0 || (level(count) >= 1 && !free_atoms_help))) {
    codes[count++].residual_norm = norm;
  }
  return count;
}

double L1Objective::write_terms(const Vector& unit, AtomSpan atoms, std::span<double> coef,
                                Code& code) const {
  code.terms.resize(atoms.size());
  double l1_norm = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    code.terms[i] = {atoms[i], job_.output_coef(signal_, atoms[i], coef[i])};
    const double value = code.terms[i].second / job_.norm(signal_);
    coef[i] = value * job_.atoms().norm(atoms[i]);
    l1_norm += std::abs(value) * weights_.scale();
  }
  Vector residual;
  residual.assign(unit);
  job_.atoms().add(atoms, coef.data(), -1, residual);
  code.residual_norm = residual.norm() * job_.norm(signal_);
  return l1_norm;
}

double L1Objective::value(double level, double residual_norm, const Cost& cost) const {
  if (!problem_.penalised()) return cost.l1_norm;
  return (residual_norm * residual_norm + cost.ridge) / 2 + level * cost.l1_norm;
}

double L1Objective::write_gap(double level, const Cost& cost, const DualRay& ray,
                              Code& code) const {
  const bool penalised = problem_.penalised();
  const double norm = job_.norm(signal_);
  const double objective = value(level, code.residual_norm / norm, cost);
  const double bound = penalised ? ray.penalised_bound(level) : ray.constrained_bound(level);
  const double gap = std::max(0.0, objective - bound);
  code.gap = gap * norm * (penalised ? norm : 1 / weights_.scale());
  // Under a bound, the code stops `exact` short of it.
  const double noise = penalised ? kObjectiveNoise + cost.rounding : problem_.precision().exact;
  return gap > noise ? gap / objective : 0;
}

}  // namespace sparsight
