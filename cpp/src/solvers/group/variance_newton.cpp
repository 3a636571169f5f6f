#include "solvers/group/variance_newton.hpp"

namespace sparsight {
namespace {

// Added to the Hessian's unit diagonal, which is singular if groups repeat or outnumber the
// features.
constexpr double kDamping = 1e-9;
// Armijo's share of the promised decrease.
constexpr double kSufficientDecrease = 1e-4;
constexpr int kMostHalvings = 30;
// The objective is a difference from 1/2, so it cannot show a smaller decrease than this.
constexpr double kValueNoise = 1e-15;

}  // namespace

void VarianceNewton::start(RidgeFit& fit, const WorkingGroups& working, const Vector& signal,
                           double penalty, const Vector& coef) {
  fit_ = &fit;
  working_ = &working;
  penalty_ = penalty;
  variances_.gather(working.size(), [&](Index g) { return working.norm_of(g, coef) / penalty; });
  fit.load(working, signal);
  evaluate();
}

void VarianceNewton::read(Vector& coef) const {
  for (Index g = 0; g < working_->size(); ++g) {
    for (Index i = working_->offsets[g]; i < working_->offsets[g + 1]; ++i)
      coef[i] = variances_[g] * correlations_[i];
  }
}

void VarianceNewton::evaluate() {
  value_ = fit_->fit(variances_, correlations_) + penalty_ * penalty_ * variances_.l1_norm() / 2;
  norms_.resize(working_->size());
  gradient_.resize(working_->size());
  violation_ = 0;
  for (Index g = 0; g < working_->size(); ++g) {
    norms_[g] = working_->norm_of(g, correlations_);
    gradient_[g] = (penalty_ - norms_[g]) * (penalty_ + norms_[g]) / 2;
    const double excess = norms_[g] / penalty_ - 1;
    violation_ = std::max(violation_, variances_[g] > 0 ? std::abs(excess) : excess);
  }
}

void VarianceNewton::minimise_model() {
  fit_->hessian(correlations_, hessian_);

  moving_.clear();
  scales_.resize(0);
  factor_.clear();
  for (Index g = 0; g < working_->size(); ++g) {
    if (variances_[g] == 0 && gradient_[g] >= 0) continue;
    const double scale = 1 / std::sqrt(std::max(hessian_.row(g)[g], 1e-200));
    column_.resize(std::ssize(moving_));
    for (Index i = 0; i < column_.size(); ++i)
      column_[i] = hessian_.row(moving_[i])[g] * scales_[i] * scale;
    const double squared_distance = 1 + kDamping - factor_.solve(column_, direction_);
    factor_.append(direction_, std::max(squared_distance, kDamping));
    moving_.push_back(g);
    scales_.push_back(scale);
  }

  // Far below its optimum a variance would grow by only half a step. But 1 / |c_g| is nearly linear
  // in it, as in More and Sorensen's method, and Newton's step for that is this much longer.
  // Applied on both sides of the Hessian's inverse, it keeps the step a descent.
  column_.resize(std::ssize(moving_));
  for (Index i = 0; i < column_.size(); ++i) {
    const double ratio = std::max(1.0, norms_[moving_[i]] / penalty_);
    scales_[i] *= std::sqrt(2 * ratio * ratio / (1 + ratio));
    column_[i] = -gradient_[moving_[i]] * scales_[i];
  }
  factor_.solve(column_, direction_);

  // Moves to the model's minimum, and holds each variance that reaches zero on the way.
  change_.set_zero(working_->size());
  for (double rest = 1;;) {
    double step = rest;
    Index blocker = -1;
    for (Index i = 0; i < direction_.size(); ++i) {
      const double room = std::max(0.0, variances_[moving_[i]] + change_[moving_[i]]);
      if (room + step * direction_[i] * scales_[i] >= 0) continue;
      step = room / -(direction_[i] * scales_[i]);
      blocker = i;
    }
    for (Index i = 0; i < direction_.size(); ++i)
      change_[moving_[i]] += step * direction_[i] * scales_[i];
    if (blocker < 0) return;
    rest -= step;
    change_[moving_[blocker]] = -variances_[moving_[blocker]];
    factor_.remove(blocker, direction_);
    moving_.erase(moving_.begin() + blocker);
    scales_.erase(blocker);
  }
}

bool VarianceNewton::step(const Worker& worker) {
  minimise_model();

  previous_.assign(variances_);
  const double value = value_;
  const double violation = violation_;
  const double slope = -gradient_.dot(change_);
  for (int halving = 0; halving < kMostHalvings && slope > 0; ++halving) {
    const double promised = std::ldexp(slope, -halving);
    worker.checkpoint();
    for (Index g = 0; g < variances_.size(); ++g) {
      variances_[g] = std::max(0.0, previous_[g] + std::ldexp(change_[g], -halving));
    }
    evaluate();
    if (value - value_ >= std::max(kSufficientDecrease * promised, kValueNoise)) return true;
    // Near the optimum the optimality conditions show what the objective cannot.
    if (violation < 1e-2 && violation_ < violation / 2) return true;
    if (promised < kValueNoise) break;
  }
  variances_.assign(previous_);
  evaluate();
  return false;
}

}  // namespace sparsight
