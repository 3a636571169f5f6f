#include "solvers/admm/iterate.hpp"

#include "linalg/rows.hpp"

namespace sparsight {
namespace {

constexpr double kRelaxation = 1.9;
// The anchor is used when mu is below this share of a typical eigenvalue, and is set anew when the
// step's squared length has fallen to this share.
constexpr double kNearlyLinear = 0.02;
constexpr double kRestart = 0.04;
// The charge on a sign that an atom may not take.
constexpr double kClosed = 1e20;

}  // namespace

template <class T>
std::vector<AdmmPart<T>> admm_parts(const L1Problem& problem) {
  const Atoms& atoms = problem.job.atoms();
  const Index n = atoms.n_stored();
  std::vector<AdmmPart<T>> parts{{false, 0, n, 0, {}, {}}};
  if (atoms.size() > n) parts.push_back({true, n, atoms.size() - n, round_up(n, kPadding), {}, {}});
  for (AdmmPart<T>& part : parts) {
    part.up.assign(round_up(part.count, kPadding), kClosed);
    part.down = part.up;
    for (Index j = 0; j < part.count; ++j) {
      part.up[j] =
          static_cast<T>(1 / std::max(atoms.relative_norm(part.first_atom + j), 1 / kClosed));
    }
    if (part.identity || !problem.options.positive) part.down = part.up;
  }
  return parts;
}

template <class T>
AdmmIterate<T>::AdmmIterate(const L1Problem& problem, const std::vector<AdmmPart<T>>& parts,
                            const Spectrum<T>& spectrum)
    : problem_(problem),
      objective_(problem),
      parts_(parts),
      typical_eigenvalue_(spectrum.eigenvalues[spectrum.eigenvalues.size() / 2] +
                          (parts.size() > 1 ? 1 : 0)),
      tolerance_(problem.options.tolerance.value_or(1e-4)),
      max_iter_(problem.options.max_iter.value_or(50000)),
      signal_(spectrum),
      t_(parts.back().offset + parts.back().up.size()),
      z_(t_.size()) {}

template <class T>
void AdmmIterate<T>::start(Index signal, std::span<Code> codes) {
  index_ = signal;
  codes_ = codes;
  objective_.start(signal);
  problem_.job.read(signal, signal_.unit);
  std::ranges::fill(t_, 0);
  signal_.mu = 1;
  threshold_ =
      0.4 * std::sqrt(problem_.job.atoms().min_relative_norm() / problem_.job.atoms().size());
  level_ = objective_.write_trivial_levels(codes);
  begin_level();
}

template <class T>
void AdmmIterate<T>::begin_level() {
  if (done()) return;
  target_ = objective_.level(level_);
  if (!problem_.penalised()) signal_.error = target_;
  iteration_ = 0;
  next_rebalance_ = kCheckInterval;
  age_ = -1;
}

template <class T>
void AdmmIterate<T>::shrink() {
  if (problem_.penalised()) signal_.mu = target_ / threshold_;
  const auto threshold = static_cast<T>(threshold_);
  for (const AdmmPart<T>& part : parts_) {
    const T* t = t_.data() + part.offset;
    T* z = z_.data() + part.offset;
    T* point = signal_.point(part.identity);
    for (Index at = 0; at < part.count; at += simd::kLanes<T>) {
      const auto values = simd::load(t + at);
      const auto inside = simd::min(simd::max(values, -threshold * simd::load(&part.down[at])),
                                    threshold * simd::load(&part.up[at]));
      simd::store(z + at, values - inside);
      simd::store(point + at, values - 2 * inside);
    }
    for (const AtomId atom : problem_.job.excluded(index_)) {
      const Index j = atom - part.first_atom;
      if (j < 0 || j >= part.count) continue;
      z[j] = 0;
      point[j] = -t[j];
    }
  }
}

template <class T>
void AdmmIterate<T>::step(bool exact) {
  const bool anchored = age_ >= 0;
  const auto anchor_share = static_cast<T>(anchored ? 1.0 / (age_ + 2) : 0);
  const auto relaxation = static_cast<T>(anchored ? 2 : kRelaxation);
  simd::Vec<T> squared{};
  for (const AdmmPart<T>& part : parts_) {
    T* t = t_.data() + part.offset;
    const T* z = z_.data() + part.offset;
    const T* move = signal_.move(part.identity);
    for (Index at = 0; at < part.count; at += simd::kLanes<T>) {
      auto values = simd::load(t + at);
      const auto change = simd::load(z + at) - values + simd::load(move + at);
      squared += change * change;
      values += relaxation * change;
      if (anchored) values += anchor_share * (simd::load(&anchor_[part.offset + at]) - values);
      simd::store(t + at, values);
    }
  }
  const double squared_step = simd::sum<T>(squared);
  if (anchored && age_++ == 0) anchor_step_ = squared_step;

  ++iteration_;
  if ((!exact || iteration_ == 1) && iteration_ < max_iter_) return;
  check(exact, squared_step);
  if (done() || iteration_ == 0) return;
  const bool due = iteration_ >= next_rebalance_;
  if (due) rebalance();
  if (due || (anchored && squared_step < kRestart * anchor_step_)) {
    age_ = signal_.mu < kNearlyLinear * typical_eigenvalue_ ? 0 : -1;
    if (age_ == 0) anchor_ = t_;
  }
}

template <class T>
void AdmmIterate<T>::rebalance() {
  next_rebalance_ = iteration_ + std::max(kCheckInterval, iteration_ / 3);
  // Clamping leaves out an excluded atom's dual part, which has no bound.
  std::vector<T> dual(t_.size());
  for (const AdmmPart<T>& part : parts_) {
    for (Index j = 0; j < part.count; ++j) {
      dual[part.offset + j] =
          std::clamp<T>(t_[part.offset + j], -threshold_ * part.down[j], threshold_ * part.up[j]);
    }
  }
  // ADMM is about fastest when the dual part of t is as long as the code, or for a code much
  // sparser than the atoms' rank somewhat longer.
  const Index size = std::ssize(t_);
  const double sparsity = problem_.job.atoms().max_rank() / (1.0 + std::ssize(atoms_));
  const double ratio =
      std::pow(std::max(1.0, sparsity / 12), 0.7) *
      std::sqrt(squared_norm(z_.data(), size) / (squared_norm(dual.data(), size) + 1e-300));
  const double factor = std::clamp(std::sqrt(ratio), 0.2, 5.0);
  if (threshold_ * factor < 1e-15) return;
  threshold_ *= factor;
  for (std::size_t j = 0; j < t_.size(); ++j) t_[j] += static_cast<T>(factor - 1) * dual[j];
}

template <class T>
double AdmmIterate<T>::measure(Code& code) {
  atoms_.clear();
  weights_.clear();
  for (const AdmmPart<T>& part : parts_) {
    const T* z = z_.data() + part.offset;
    for (Index at = 0; at < part.count; at += simd::kLanes<T>) {
      const unsigned used = simd::greater<T>(simd::abs(simd::load(z + at)), simd::Vec<T>{});
      for_each_bit(used, at, [&](Index j) {
        atoms_.push_back(static_cast<AtomId>(part.first_atom + j));
        weights_.push_back(z[j]);
      });
    }
  }
  return objective_.write_terms(signal_.unit, atoms_, weights_, code);
}

template <class T>
void AdmmIterate<T>::check(bool exact, double squared_step) {
  DualRay ray = signal_.ray;
  const AtomSpan excluded = problem_.job.excluded(index_);
  for (const AdmmPart<T>& part : parts_) {
    const T* correlations = signal_.move(part.identity);
    for (Index j = 0; j < part.count; ++j) {
      if (correlations[j] <= ray.peak * part.up[j] && -correlations[j] <= ray.peak * part.down[j])
        continue;
      if (std::ranges::binary_search(excluded, part.first_atom + j)) continue;
      ray.peak = std::max(correlations[j] / part.up[j], -correlations[j] / part.down[j]);
    }
  }

  Code& code = codes_[level_];
  const double l1_norm = measure(code);
  const double residual_norm = code.residual_norm / problem_.job.norm(index_);
  // With the bound at or below what the atoms can reach, the best is to fit all that they can.
  const bool fits_all = !problem_.penalised() && target_ <= signal_.outside;
  const double level = fits_all ? 0 : target_;
  const double gap_in_basis = objective_.write_gap(level, {l1_norm}, ray, code);
  ray.peak += signal_.unseen_correlation;
  const double gap = objective_.write_gap(level, {l1_norm}, ray, code);
  // Iterating cannot close the part of the gap that lies outside the basis.
  const bool stalled = gap > tolerance_ && gap_in_basis <= tolerance_ / 10;
  // A small gap alone would leave the coefficients with only half the digits.
  bool solved =
      exact && (gap <= tolerance_ || stalled) &&
      squared_step <= tolerance_ * tolerance_ *
                          (squared_norm(z_.data(), std::ssize(z_)) + threshold_ * threshold_);
  if (!problem_.penalised()) {
    // The residual that is worth as much as the tolerance on the l1 norm.
    const double worth = tolerance_ * std::min(1.0, l1_norm * ray.peak / (ray.norm + 1e-300));
    const double reach = std::hypot(signal_.outside * (1 + 8 * std::numeric_limits<T>::epsilon()),
                                    std::max(worth, tolerance_ * 1e-3));
    solved = solved && residual_norm <= (fits_all ? reach : target_);
    // The code approaches the bound from outside, so it is aimed a little within.
    signal_.error =
        std::max(target_ - worth / 2, std::min(target_, (target_ + signal_.outside) / 2));
  }
  if (!solved && iteration_ < max_iter_) return;

  code.n_iter = iteration_;
  const bool missed = fits_all && residual_norm > (target_ > 0 ? target_ : 2 * tolerance_);
  code.status = !solved ? Status::kMaxIter : missed ? Status::kInfeasible : Status::kConverged;
  if (stalled && code.status == Status::kConverged) code.status = Status::kStalled;
  ++level_;
  begin_level();
}

template std::vector<AdmmPart<float>> admm_parts(const L1Problem&);
template std::vector<AdmmPart<double>> admm_parts(const L1Problem&);
template class AdmmIterate<float>;
template class AdmmIterate<double>;

}  // namespace sparsight
