#include "solvers/omp/pursuit.hpp"

#include <limits>

namespace sparsight {
namespace {

// Closer to the span than this, squared, overlaps in double lose half their digits.
constexpr double kDoubleResolution = 1e-8;

}  // namespace

Pursuit::Pursuit(const Job& job, const OmpOptions& options)
    : job_(job), options_(options), support_(job) {}

void Pursuit::start(Index signal) {
  support_.start(signal);
  limits_ = OmpLimits::of(options_, signal);
  const Index n_atoms = job_.atoms().size();
  max_atoms_ = std::min({limits_.n_nonzero.value_or(n_atoms), n_atoms, support_.dimension()});
  steps_ = 0;
  enough_ = limits_.enough(job_, job_.norm(signal));
  corrects_projections_ = false;
}

bool Pursuit::try_exactly(AtomId atom, Trial& trial) {
  trial.atom = atom;
  const Vector& residual = support_.residual();
  job_.atoms().correlate({&atom, 1}, residual, &trial.correlation);
  // A correlation that is only rounding could make two atoms take turns for ever.
  if (is_one_sided(atom) && trial.correlation <= 1e-13 * residual.norm()) return false;
  // The last overlap is the atom's with itself.
  tried_.assign(support_.atoms().begin(), support_.atoms().end());
  tried_.push_back(atom);
  column_.resize(support_.size() + 1);
  support_.overlaps(tried_, {&atom, 1}, true, column_.data(), 1);
  const double squared_norm = column_[support_.size()];
  column_.resize(support_.size());
  trial.squared_distance = squared_norm - support_.factor().solve(column_, trial.projection);
  if (corrects_projections_ || trial.is_within(kDoubleResolution)) {
    trial.squared_distance = support_.correct_projection(atom, trial.projection);
  }
  return !trial.is_within(span_resolution(job_));
}

// The new coefficient grows from zero while the others move against its projection. As in Lawson
// and Hanson's method, one that must stay positive leaves when it reaches zero.
bool Pursuit::add(Trial& trial) {
  corrects_projections_ = corrects_projections_ || trial.is_within(kDoubleResolution);
  const Index size = support_.size();
  double coef = 0;
  for (bool blocked = true; blocked; ++steps_) {
    double step = trial.correlation / trial.squared_distance;
    Index blocker = -1;
    for (Index i = 0; options_.positive && i < support_.size(); ++i) {
      const double room = std::max(0.0, support_.coef()[i]);
      if (room >= step * trial.projection[i] || !is_one_sided(support_.atoms()[i])) continue;
      step = room / trial.projection[i];
      blocker = i;
    }
    support_.move(-step, trial.projection);
    coef += step;
    blocked = blocker >= 0;
    if (!blocked) continue;
    trial.correlation -= step * trial.squared_distance;
    trial.squared_distance += support_.remove(blocker, trial.projection);
  }
  support_.append(trial.atom, coef, trial.projection, trial.squared_distance);
  return support_.size() <= size;
}

bool Pursuit::refine() {
  const double tolerance = job_.is_float() ? 1e-6 : 1e-13;
  double previous = std::numeric_limits<double>::infinity();
  while (true) {
    support_.correlate(column_);
    // The squared length of the residual's part within the span.
    excess_ = support_.factor().solve(column_, correction_);
    if (excess_ <= tolerance * tolerance) return true;
    if (!(excess_ < previous / 4)) return false;
    previous = excess_;
    support_.move(1, correction_);
  }
}

void Pursuit::write(Code& code) {
  if (options_.positive) {
    // Refining may have taken a coefficient of rounding's size past zero.
    correction_.set_zero(support_.size());
    for (Index i = 0; i < support_.size(); ++i) {
      if (is_one_sided(support_.atoms()[i])) correction_[i] = std::min(0.0, support_.coef()[i]);
    }
    support_.move(-1, correction_);
  }
  const double norm = support_.signal_norm();
  // Only a bound needs it.
  const double exact_residual_norm = limits_.max_error ? norm * support_.residual_norm() : 0;
  support_.write(code);
  code.gap = excess_ * norm * norm / 2;
  code.n_iter = steps_;
  code.status = limits_.judge(job_, {.size = support_.size(),
                                     .dimension = support_.dimension(),
                                     .signal_norm = norm,
                                     .exact_residual_norm = exact_residual_norm,
                                     .residual_norm = code.residual_norm,
                                     .is_fitted = excess_ <= 1e-11});
}

}  // namespace sparsight
