#include "solvers/l1/huber.hpp"

#include <numeric>

#include "linalg/dense.hpp"
#include "linalg/rows.hpp"

namespace sparsight {
namespace {

using Lanes = simd::Vec<double>;
constexpr Index kLanes = Vector::kLanes;

Lanes clip(Lanes values, double limit) {
  return simd::min(simd::max(values, simd::splat(-limit)), simd::splat(limit));
}

}  // namespace

void HuberFit::start(Index signal) {
  index_ = signal;
  steps_ = 0;
  problem_.job.read(signal, signal_);
  misfit_.assign(signal_);
  residual_.resize(signal_.size());
  atoms_.clear();
  coef_.resize(0);
}

double HuberFit::violation(AtomId atom, double coef, double correlation) const {
  const double relative = correlation * all_.relative_norm(atom) / penalty_;
  if (coef != 0) return std::abs(relative - std::copysign(1.0, coef));
  return (problem_.options.positive ? relative : std::abs(relative)) - 1;
}

void HuberFit::update_residual() {
  for (Index at = 0; at < misfit_.size(); at += kLanes) {
    simd::store(residual_.data() + at, clip(misfit_.lanes(at), threshold()));
  }
}

DualRay HuberFit::solve(double penalty, double tolerance, Index max_steps, const Worker& worker) {
  // Steps on one working set that may pass without halving its worst violation, and the violation
  // below which a few such steps mean that rounding has the last word.
  constexpr int kPatience = 40;
  constexpr double kSmall = 1e-6;
  penalty_ = penalty;
  update_residual();
  DualRay ray;
  Vector correlations;
  for (double enough = tolerance; scan(ray, worker) > enough && steps_ < max_steps;) {
    correlations.resize(coef_.size());
    double least = std::numeric_limits<double>::infinity();
    for (int idle = 0; steps_ < max_steps; ++steps_) {
      worker.checkpoint();
      all_.correlate(atoms_, residual_, correlations.data());
      double worst = 0;
      for (Index i = 0; i < coef_.size(); ++i) {
        worst = std::max(worst, violation(atoms_[i], coef_[i], correlations[i]));
      }
      idle = worst < least / 2 ? 0 : idle + 1;
      least = std::min(least, worst);
      const bool stuck = idle > 2 && least < kSmall;
      if (stuck) enough = std::max(2 * enough, 2 * worst);
      if (worst <= enough / 2 || stuck || idle > kPatience) break;
      update_hessian();
      search_line(minimise_model(correlations));
    }
  }
  return ray;
}

double HuberFit::scan(DualRay& ray, const Worker& worker) {
  const Index n = all_.n_stored();
  std::vector<AtomId> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> correlations(n);
  constexpr Index kPiece = 256;
  for (Index first = 0; first < n; first += kPiece) {
    worker.checkpoint();
    all_.correlate(AtomSpan(order).subspan(first, std::min(kPiece, n - first)), residual_,
                   correlations.data() + first);
  }
  for (const AtomId atom : problem_.job.excluded(index_)) correlations[atom] = 0;

  // The violation that each atom would have at zero orders the candidates, and gives the peak.
  std::vector<double> excess(n);
  for (AtomId atom = 0; atom < n; ++atom) excess[atom] = violation(atom, 0, correlations[atom]);
  double worst = std::ranges::max(excess);
  ray = {residual_.dot(signal_), residual_.norm(), penalty_ * (1 + std::max(0.0, worst))};

  for (Index i = coef_.size() - 1; i >= 0; --i) {
    if (coef_[i] == 0) {
      coef_.erase(i);
      atoms_.erase(atoms_.begin() + i);
    } else {
      worst = std::max(worst, violation(atoms_[i], coef_[i], correlations[atoms_[i]]));
      excess[atoms_[i]] = -1;
    }
  }
  const Index wanted = std::min(n, 16 + coef_.size() / 2);
  std::ranges::partial_sort(order, order.begin() + wanted, std::greater{},
                            [&](AtomId atom) { return excess[atom]; });
  for (const AtomId atom : AtomSpan(order).first(wanted)) {
    if (excess[atom] < -0.5) break;
    atoms_.push_back(atom);
    coef_.push_back(0);
  }
  hessian_.clear();
  return worst;
}

void HuberFit::update_hessian() {
  const Index m = all_.n_features();
  if (hessian_.empty()) {
    const Index stride = round_up(m, kPadding);
    rows_.reserve(std::bit_ceil<std::size_t>(coef_.size()) * stride);
    for (Index i = 0; i < coef_.size(); ++i) all_.read(atoms_[i], rows_.data() + i * stride);
    hessian_.assign(coef_.size() * coef_.size(), 0);
    counted_.assign(m, false);
  }
  std::vector<Index> joined;
  std::vector<Index> left;
  for (Index j = 0; j < m; ++j) {
    const bool inlier = residual_[j] == misfit_[j];
    if (inlier != counted_[j]) (inlier ? joined : left).push_back(j);
    counted_[j] = inlier;
  }
  add_features(joined, 1);
  add_features(left, -1);
}

// Only the lower triangle is kept up to date.
void HuberFit::add_features(const std::vector<Index>& features, double sign) {
  constexpr Index kSlice = 512;
  constexpr int kWidth = 4;
  const Index k = coef_.size();
  const Index row_stride = round_up(all_.n_features(), kPadding);
  for (Index first = 0; first < std::ssize(features); first += kSlice) {
    const Index count = std::min(kSlice, std::ssize(features) - first);
    const Index stride = round_up(count, kLanes) + kLanes;
    double* slice = gathered_.reserve(round_up(k, kWidth) * (kSlice + kLanes));
    std::fill_n(slice, round_up(k, kWidth) * stride, 0.0);
    for (Index i = 0; i < k; ++i) {
      const double* row = rows_.data() + i * row_stride;
      for (Index j = 0; j < count; ++j) slice[i * stride + j] = row[features[first + j]];
    }
    for (Index column = 0; column < k; column += kWidth) {
      dot_rows<kWidth>(
          slice + column * stride, stride, count, k - column,
          [&](Index i) -> const double* { return slice + (column + i) * stride; },
          [&](Index i, Index j, double dot) {
            if (j <= i) hessian_[(column + i) * k + column + j] += sign * dot;
          });
    }
  }
}

// With the Hessian factored as L L', the model is a small lasso whose atoms are the rows of L.
Vector HuberFit::minimise_model(const Vector& correlations) const {
  const Index k = coef_.size();
  std::vector<double> factor = damped_cholesky(hessian_, k);
  std::vector<double> target(correlations.data(), correlations.data() + k);
  solve_lower(factor, target);
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j <= i; ++j) {
      target[j] += coef_[i] * factor[i * k + j];
      factor[i * k + j] *= all_.relative_norm(atoms_[i]);
    }
  }

  const Execution alone{1, {}};
  LassoOptions options;
  options.positive = problem_.options.positive;
  const Codes codes =
      lasso(Dictionary(MatrixView<const double>{factor.data(), k, k}, {}, alone),
            {MatrixView<const double>{target.data(), 1, k}}, penalty_, options, alone);
  Vector goal;
  goal.resize(k);
  for (std::size_t at = 0; at < codes.atoms.size(); ++at) {
    goal[codes.atoms[at]] = codes.coef[at] * all_.relative_norm(atoms_[codes.atoms[at]]);
  }
  return goal;
}

void HuberFit::search_line(const Vector& goal) {
  Vector change;
  change.assign(goal);
  change.add(-1, coef_);
  Vector fall;
  fall.resize(misfit_.size());
  all_.add(atoms_, change.data(), 1, fall);

  const double limit = threshold();
  const auto derivative = [&](double step) {
    Lanes total{};
    for (Index at = 0; at < fall.size(); at += kLanes) {
      total -= clip(misfit_.lanes(at) - step * fall.lanes(at), limit) * fall.lanes(at);
    }
    double charge = 0;
    for (Index i = 0; i < coef_.size(); ++i) {
      charge +=
          std::copysign(1 / all_.relative_norm(atoms_[i]), coef_[i] + step * change[i]) * change[i];
    }
    return simd::sum<double>(total) + penalty_ * charge;
  };
  bool same_piece = true;
  for (Index j = 0; j < fall.size() && same_piece; ++j) {
    const double next = misfit_[j] - fall[j];
    same_piece =
        counted_[j] ? std::abs(next) <= limit : std::clamp(next, -limit, limit) == residual_[j];
  }

  double low = 0;
  double high = 1;
  while (!same_piece && high - low > 1e-4 * high && high > 1e-18) {
    const double middle = (low + high) / 2;
    (derivative(middle) > 0 ? high : low) = middle;
  }
  if (high == 1) {
    coef_.assign(goal);
  } else {
    coef_.add(high, change);
  }
  misfit_.add(-high, fall);
  update_residual();
}

double HuberFit::find_line() {
  while (coef_.size() > 0 && coef_[coef_.size() - 1] == 0) {
    coef_.resize(coef_.size() - 1);
    atoms_.pop_back();
  }
  hessian_.clear();
  update_hessian();
  const Index k = coef_.size();
  const std::vector<double> factor = damped_cholesky(hessian_, k);

  // The end of the line is the least-squares fit of the inliers. The second pass undoes the
  // damping.
  Vector rest;
  rest.assign(misfit_);
  line_.set_zero(k);
  std::vector<double> step(k);
  for (int pass = 0;; ++pass) {
    for (Index j = 0; j < rest.size(); ++j) rest[j] = counted_[j] ? rest[j] : 0;
    if (pass == 2) return rest.norm();
    all_.correlate(atoms_, rest, step.data());
    solve_lower(factor, step);
    solve_upper(factor, step);
    all_.add(atoms_, step.data(), -1, rest);
    for (Index i = 0; i < k; ++i) line_[i] += step[i];
  }
}

Vector HuberFit::along_line(double share) const {
  Vector change;
  change.resize(coef_.size());
  for (Index i = 0; i < coef_.size(); ++i) {
    const double step = (1 - share) * line_[i];
    change[i] = (coef_[i] + step) * coef_[i] > 0 ? step : -coef_[i];
  }
  return change;
}

void HuberFit::slide(double share) {
  const Vector change = along_line(share);
  coef_.add(1, change);
  all_.add(atoms_, change.data(), -1, misfit_);
  penalty_ *= share;
  update_residual();
}

void HuberFit::read(bool at_end, std::vector<AtomId>& atoms, std::vector<double>& coef) const {
  atoms = atoms_;
  coef.assign(coef_.data(), coef_.data() + coef_.size());
  Vector errors;
  errors.assign(misfit_);
  if (at_end) {
    const Vector change = along_line(0);
    for (Index i = 0; i < change.size(); ++i) coef[i] += change[i];
    all_.add(atoms_, change.data(), -1, errors);
  } else {
    errors.add(-1, residual_);
  }
  for (Index j = 0; j < errors.size(); ++j) {
    if (misfit_[j] == residual_[j]) continue;
    atoms.push_back(static_cast<AtomId>(all_.n_stored() + j));
    coef.push_back(errors[j]);
  }
}

}  // namespace sparsight
