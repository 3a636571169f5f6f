#include "solvers/support/support.hpp"

namespace sparsight {

void Support::start(Index signal) {
  index_ = signal;
  mask_ = job_.mask(signal);
  const Index n_features = job_.atoms().n_features();
  dimension_ = n_features - (is_masked() ? std::count(mask_, mask_ + n_features, 0) : 0);
  if (has_ridge()) dimension_ = job_.atoms().size();
  job_.read(signal, residual_);
  residual_norm_.reset();
  atoms_.clear();
  coef_.resize(0);
  factor_.clear();
  pending_.resize(0);
  removed_.clear();
  removed_pending_.clear();
}

const Vector& Support::residual() {
  if (pending_.l1_norm() != 0) {
    subtract(atoms_, pending_.data(), residual_);
    pending_.set_zero(size());
  }
  if (!removed_.empty()) {
    subtract(removed_, removed_pending_.data(), residual_);
    removed_.clear();
    removed_pending_.clear();
  }
  return residual_;
}

void Support::subtract(AtomSpan atoms, const double* weights, Vector& from) const {
  job_.atoms().add(atoms, weights, -1, from);
  apply_mask(mask_, from.data(), from.size());
}

void Support::correlate(const Vector& rest, const Vector& weights, Vector& correlations) const {
  correlations.resize(size());
  job_.atoms().correlate(atoms_, rest, correlations.data());
  for (Index i = 0; has_ridge() && i < size(); ++i)
    correlations[i] -= ridge(atoms_[i]) * weights[i];
}

double Support::ridge_cost(const Vector& values) const {
  double cost = 0;
  for (Index i = 0; has_ridge() && i < size(); ++i)
    cost += ridge(atoms_[i]) * values[i] * values[i];
  return cost;
}

double Support::squared_norm(AtomId atom) const {
  double overlap = 1;
  if (is_masked()) overlaps({&atom, 1}, {&atom, 1}, true, &overlap, 1);
  return overlap + ridge(atom);
}

void Support::read(AtomId atom, Vector& values) const {
  values.resize(job_.atoms().n_features());
  job_.atoms().read(atom, values.data());
  apply_mask(mask_, values.data(), values.size());
}

double Support::correct_projection(AtomId atom, Vector& projection) const {
  Vector rest;
  Vector correlations;
  Vector correction;
  read(atom, rest);
  subtract(atoms_, projection.data(), rest);
  const auto squared_distance = [&] {
    return rest.squared_norm() + ridge_cost(projection) + ridge(atom);
  };
  for (int pass = 0; pass < 4; ++pass) {
    correlate(rest, projection, correlations);
    if (factor_.solve(correlations, correction) <= 1e-20 * squared_distance()) break;
    projection.add(1, correction);
    subtract(atoms_, correction.data(), rest);
  }
  return squared_distance();
}

void Support::append(AtomId atom, double coef, const Vector& projection, double squared_distance) {
  residual_norm_.reset();
  atoms_.push_back(atom);
  coef_.push_back(coef);
  pending_.push_back(coef);
  factor_.append(projection, squared_distance);
}

double Support::remove(Index position, Vector& solution) {
  residual_norm_.reset();
  const double change = pending_[position] - coef_[position];
  if (change != 0) {
    removed_.push_back(atoms_[position]);
    removed_pending_.push_back(change);
  }
  atoms_.erase(atoms_.begin() + position);
  coef_.erase(position);
  pending_.erase(position);
  return factor_.remove(position, solution);
}

void Support::write(Code& code, double negligible) {
  // Rounding changes a residual this large by less than a float's precision.
  const bool tracks_rounding = job_.is_float() && residual_norm() < 1e-2 * coef_.norm();
  code.terms.resize(size());
  for (Index i = 0; i < size(); ++i) {
    const bool kept = std::abs(coef_[i]) > negligible;
    const double value = kept ? job_.output_coef(index_, atoms_[i], coef_[i]) : 0;
    code.terms[i] = {atoms_[i], value};
    if (kept && !tracks_rounding) continue;
    const double rounded = value * job_.atoms().norm(atoms_[i]) / signal_norm();
    pending_[i] += rounded - coef_[i];
    coef_[i] = rounded;
    residual_norm_.reset();
  }
  code.residual_norm = signal_norm() * (size() > 0 ? residual_norm() : 1);
}

}  // namespace sparsight
