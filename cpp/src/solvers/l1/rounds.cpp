#include "solvers/l1/rounds.hpp"

namespace sparsight {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The rounding of a correlation computed in double, relative to the residual's norm.
constexpr double kNoise = 1e-15;
// That of a correlation from the Gram matrix in float, as it usually is.
constexpr double kGramNoise = 1e-6;
// The bound on a scan's error is some thirty times its usual size, so a scan still ranks the atoms
// when the bound is this many times the penalty.
constexpr double kTolerableScanError = 8;
// The penalty falls by this factor a round, and faster after a round that changed nothing.
constexpr double kStageRatio = 0.2;
constexpr double kFastestStageRatio = 0.01;
constexpr int kMostRefinements = 12;

// Counts of rounds at which a remedy is tried.
constexpr Index kIdleBeforeExactScans = 2;
constexpr Index kIdleBeforeStall = 5;
constexpr Index kFinalBeforeWatching = 6;
constexpr Index kFinalBeforeDouble = 100;
constexpr Index kMostRecoveries = 2;
// A bold descent among nearly parallel atoms can reach a tiny penalty far from its solution, and
// then crawl there by swaps. After this many steps for each active atom it starts again,
// cautiously.
constexpr Index kStepsBeforeCaution = 10;
constexpr double kCautiousViolation = 0.01;

Index default_max_steps(const L1Problem& problem) {
  const Atoms& atoms = problem.job.atoms();
  return 10000 + 200 * (problem.options.ridge > 0 ? atoms.size() : atoms.max_rank());
}

}  // namespace

// Longer lists mean fewer scans but dearer steps, so they grow with the cost of a scan.
L1Rounds::L1Rounds(const L1Problem& problem, ScanSource source)
    : problem_(problem),
      callers_scan_(source),
      max_steps_(
          std::min(problem.options.max_iter.value_or(default_max_steps(problem)), Index{1} << 60)),
      usual_length_(std::max<Index>(28, std::sqrt(problem.job.atoms().size()) / 5)),
      gram_length_(std::max<Index>(40, 1.2 * std::sqrt(problem.job.atoms().size()))),
      objective_(problem),
      iterate_(problem.job, problem.options.ridge),
      shortlist_(problem.job.atoms(), {&objective_.weights(), problem.options.positive}) {}

void L1Rounds::start(Index signal, std::span<Code> codes, L1Workspace& workspace,
                     const Worker& worker) {
  codes_ = codes;
  objective_.start(signal);
  iterate_.support.start(signal);
  iterate_.weighted_signs.resize(0);
  iterate_.penalty = 1;
  iterate_.steps = iterate_.steps_at_factoring = 0;
  iterate_.precision = OverlapPrecision::kFloat;
  scan_ = callers_scan_;
  pace_ = Pace::kBold;
  stage_ratio_ = kStageRatio;
  residual_norm_ = 1;
  level_ = objective_.write_trivial_levels(codes);
  begin_level();
  const CodesView& initial = problem_.options.initial;
  if (done() || initial.atoms[signal].empty()) return;
  start_from(initial.atoms[signal], &initial.coef[initial.atoms.offsets[signal]], workspace,
             worker);
}

void L1Rounds::begin_level() {
  if (!done()) target_ = objective_.level(level_);
  steps_before_level_ = iterate_.steps;
  phase_ = Phase::kDescending;
  idle_rounds_ = final_rounds_ = recoveries_ = 0;
  // To begin with, the empty code is the best.
  best_ = {problem_.penalised() ? Merit{0, 0.5} : Merit{1, 0}, {}, 1, Phase::kDescending};
}

void L1Rounds::start_from(AtomSpan atoms, const double* coef, L1Workspace& workspace,
                          const Worker& worker) {
  // The residual keeps the rounding of the largest coefficient that it has ever held.
  constexpr double kLargestStart = 1e3;
  workspace.terms.clear();
  for (Index i = 0; i < std::ssize(atoms); ++i) {
    const AtomId atom = atoms[i];
    const double unit = coef[i] * problem_.job.atoms().norm(atom) / support().signal_norm();
    if (unit == 0 || (unit < 0 && workspace.set.is_one_sided(atom))) continue;
    if (std::ranges::binary_search(support().excluded(), atom) || (i > 0 && atom == atoms[i - 1]))
      continue;
    workspace.terms.push_back(
        {atom, std::clamp(unit, -kLargestStart, kLargestStart),
         workspace.set.weighted_sign(atom, objective_.weights()(atom), unit > 0 ? 1 : -1)});
  }
  std::ranges::stable_sort(workspace.terms, {},
                           [](const auto& term) { return -std::abs(term.coef); });
  workspace.set.rebuild(iterate_, workspace.terms, worker);
  if (support().size() == 0) return;
  if (problem_.penalised()) {
    iterate_.penalty = lowest_penalty();
    phase_ = Phase::kAtLevel;
  } else if (!iterate_.costs_nothing()) {
    // The penalty at which the correlations come nearest to being optimal.
    const Vector& signs = iterate_.weighted_signs;
    support().correlate(workspace.excess);
    residual_norm_ = std::min(1.0, support().residual_norm());
    const double fitting = std::abs(workspace.excess.dot(signs)) / signs.squared_norm();
    iterate_.penalty = std::max(std::min(fitting, 1.0), lowest_penalty());
  }
  settle(workspace, worker);
}

void L1Rounds::settle(L1Workspace& workspace, const Worker& worker) {
  shortlist_.clear();
  workspace.set.load(iterate_, objective_.weights(), shortlist_, false, 0, worker);
  measure_excess(workspace);
  workspace.active_set.settle(workspace.excess);
  residual_norm_ = support().residual_norm();
}

Index L1Rounds::wanted() const {
  const Index length = usual_length_ + 2 * iterate_.support.size() / 5;
  const Index most = scan_ == ScanSource::kGram ? gram_length_ : 512;
  // After an idle round the list was too short to prove anything.
  return std::min(length, most) * (idle_rounds_ > 0 ? 4 : 1);
}

bool L1Rounds::can_use_scan(double error) {
  if (error > kTolerableScanError * iterate_.penalty) scan_ = ScanSource::kExact;
  return scan_ != ScanSource::kExact;
}

// Under a bound, the path ends where even the dearest atom is orthogonal to the residual.
double L1Rounds::lowest_penalty() const {
  const double inverse_weight = objective_.weights().least_inverse();
  if (problem_.penalised()) return std::max(target_, kNoise * inverse_weight);
  return inverse_weight * std::max(residual_norm_, aimed_error()) * problem_.precision().orthogonal;
}

// What rounding the coefficients x by a share u can add to the residual's norm e. With r . Dx equal
// to penalty |x|_1, the first order is u penalty |x|_1 / e, and the norm's own rounding is u e. The
// second order is (u |x|)^2 / e in float; in double the residual's own error is larger.
double L1Rounds::error_margin() const {
  const Vector& coef = iterate_.support.coef();
  const double rounding = problem_.precision().rounding;
  const double error = std::max(target_, problem_.precision().exact);
  const double first =
      rounding * (error + iterate_.penalty * coef.dot(iterate_.weighted_signs) / error);
  const double second = problem_.job.is_float() ? rounding * rounding * coef.squared_norm() / error
                                                : kNoise * coef.l1_norm();
  return std::min(first + second, error / 2);
}

double L1Rounds::aimed_error() const {
  return std::max(target_, problem_.precision().exact) - error_margin();
}

bool L1Rounds::is_on_target() const {
  if (phase_ == Phase::kDescending) return false;
  if (problem_.penalised()) return true;
  const double miss = residual_norm_ - aimed_error();
  if (std::abs(miss) <= error_margin() / 2) return true;
  return miss > 0 ? phase_ == Phase::kAtFloor : iterate_.costs_nothing();
}

// The stage follows the best score, not the penalty, so it waits while many atoms are missing.
double L1Rounds::next_stage() {
  if (iterate_.support.size() == 0) {
    iterate_.penalty = std::max(std::min(iterate_.penalty, shortlist_.best()), lowest_penalty());
  }
  const bool violated =
      shortlist_.best() > iterate_.penalty * (1 + kCautiousViolation) + shortlist_.error();
  if (pace_ == Pace::kCautious && violated && idle_rounds_ == 0) return iterate_.penalty;
  const double stage = stage_ratio_ * std::max(iterate_.penalty, shortlist_.best());
  return std::min(iterate_.penalty, std::max(stage, lowest_penalty()));
}

bool L1Rounds::descend(WholeSet& set, ActiveSet<WholeSet>& method, const float* products) {
  if (done() || support().size() > 0 || !objective_.weights().free_atoms().empty()) return false;
  set.load(iterate_, objective_.weights(), products, max_steps_);
  // Below this, the correlations' noise would choose the atoms.
  const double lowest = std::max(lowest_penalty(), 10 * kGramNoise);
  iterate_.penalty = std::max(lowest, set.scan());

  while (iterate_.penalty > lowest && set.can_step()) {
    method.jump(std::max(lowest, kStageRatio * iterate_.penalty));
    method.optimise(problem_.precision().optimality, kGramNoise);
  }
  const bool arrived = set.can_step() && iterate_.penalty <= lowest_penalty();
  phase_ = arrived ? Phase::kAtLevel : Phase::kDescending;
  return arrived;
}

void L1Rounds::run_round(L1Workspace& workspace, const Worker& worker) {
  if (scan_ == ScanSource::kExact) {
    shortlist_.scan_exactly(support(), wanted(), kNoise * residual_norm_, worker);
  }
  const double stage = next_stage();
  const double penalty = iterate_.penalty;
  // With no sure violator, only the atoms that may be within rounding of the penalty need
  // measuring.
  const bool closing =
      phase_ != Phase::kDescending && shortlist_.best() <= penalty + shortlist_.error();
  if (closing) shortlist_.keep_above(closing_score(shortlist_.error()));

  const Index steps = iterate_.steps;
  // Ties could make a round cycle; a new scan starts it afresh.
  Index round_limit = steps + 8 * wanted() + support().size();
  if (iterate_.in_double()) round_limit = std::min(round_limit, iterate_.refactoring_step());
  // Under an error bound the penalty moves both ways, and only a working set that keeps the whole
  // support in sight is sure to lower the objective.
  const bool watch_active = !problem_.penalised() && final_rounds_ >= kFinalBeforeWatching;
  workspace.set.load(iterate_, objective_.weights(), shortlist_, watch_active,
                     std::min(round_limit, steps_before_level_ + max_steps_), worker);
  if (scan_ == ScanSource::kGram && !closing && !iterate_.in_double()) {
    advance(workspace, stage, kGramNoise);
  } else if (refine(workspace, stage, closing)) {
    record(workspace, Status::kConverged);
    return;
  }

  const bool idle = iterate_.steps == steps;
  stage_ratio_ = idle ? std::max(stage_ratio_ * stage_ratio_, kFastestStageRatio) : kStageRatio;
  idle_rounds_ = idle && !(iterate_.penalty < 0.999 * penalty) ? idle_rounds_ + 1 : 0;
  final_rounds_ += phase_ != Phase::kDescending;
  review_progress(workspace, worker);
}

void L1Rounds::review_progress(L1Workspace& workspace, const Worker& worker) {
  if (idle_rounds_ >= kIdleBeforeExactScans) scan_ = ScanSource::kExact;
  const bool stuck = idle_rounds_ >= kIdleBeforeStall;
  if (scan_ == ScanSource::kExact || iterate_.precision != OverlapPrecision::kFloat) keep_if_best();
  // No solution is further from the signal than zero is.
  const bool astray = !(residual_norm_ < 2);
  if (iterate_.steps >= steps_before_level_ + max_steps_) {
    give_up(workspace, Status::kMaxIter, worker);
  } else if (!iterate_.in_double()) {
    const bool failed = iterate_.precision == OverlapPrecision::kFloatFailed;
    if (failed || stuck || astray || final_rounds_ > kFinalBeforeDouble) {
      refactorise(OverlapPrecision::kDouble, workspace, worker);
    }
  } else if ((stuck || astray) && recoveries_++ == kMostRecoveries) {
    give_up(workspace, Status::kStalled, worker);
  } else if (stuck || astray) {
    return_to_best(workspace, worker);
    refactorise(OverlapPrecision::kCorrected, workspace, worker);
  } else if (pace_ == Pace::kBold &&
             iterate_.steps - steps_before_level_ > kStepsBeforeCaution * (8 + support().size())) {
    restart_cautiously(workspace, worker);
  } else if (iterate_.steps >= iterate_.refactoring_step()) {
    refactorise(iterate_.precision, workspace, worker);
  }
}

void L1Rounds::refactorise(OverlapPrecision precision, L1Workspace& workspace,
                           const Worker& worker) {
  iterate_.precision = precision;
  iterate_.list_terms(workspace.terms);
  workspace.set.rebuild(iterate_, workspace.terms, worker);
  settle(workspace, worker);
  idle_rounds_ = 0;
}

void L1Rounds::restart_cautiously(L1Workspace& workspace, const Worker& worker) {
  keep_if_best();
  pace_ = Pace::kCautious;
  phase_ = Phase::kDescending;
  iterate_.penalty = residual_norm_ = 1;
  final_rounds_ = 0;
  workspace.set.rebuild(iterate_, {}, worker);
}

L1Rounds::Merit L1Rounds::merit() {
  residual_norm_ = support().residual_norm();
  if (!std::isfinite(residual_norm_)) return {kInfinity, kInfinity};
  const double bound = std::max(target_, problem_.precision().exact);
  return {problem_.penalised() ? 0 : std::max(0.0, residual_norm_ - bound),
          objective_.value(target_, residual_norm_, cost())};
}

void L1Rounds::keep_if_best() {
  const Merit present = merit();
  if (present > best_.merit) return;
  best_.merit = present;
  iterate_.list_terms(best_.terms);
  best_.penalty = iterate_.penalty;
  best_.phase = phase_;
}

void L1Rounds::return_to_best(L1Workspace& workspace, const Worker& worker) {
  keep_if_best();
  if (merit() <= best_.merit) return;
  iterate_.precision = OverlapPrecision::kCorrected;
  workspace.set.rebuild(iterate_, best_.terms, worker);
  iterate_.penalty = best_.penalty;
  phase_ = best_.phase;
}

void L1Rounds::advance(L1Workspace& workspace, double stage, double slack) {
  const bool jumps = problem_.options.method == Method::kActiveSet;
  const double tolerance = problem_.precision().optimality;
  if (problem_.penalised()) {
    if (jumps) workspace.active_set.jump(stage);
    workspace.active_set.optimise(tolerance, slack);
    if (!jumps) workspace.homotopy.follow(stage, std::nullopt);
    phase_ = iterate_.penalty <= lowest_penalty() ? Phase::kAtLevel : Phase::kDescending;
    return;
  }
  // The residual falls more slowly than the penalty, so this jump seldom passes the bound. The
  // path covers the rest, and ends on it exactly.
  const double shortfall = aimed_error() / residual_norm_;
  if (jumps && shortfall < 0.95) {
    workspace.active_set.jump(std::max(stage, iterate_.penalty * shortfall * shortfall));
  }
  workspace.active_set.optimise(tolerance, slack);
  const bool met = workspace.homotopy.follow(stage, aimed_error());
  residual_norm_ = support().residual_norm();
  const bool at_floor = iterate_.penalty <= 2 * lowest_penalty();
  phase_ = met ? Phase::kAtLevel : at_floor ? Phase::kAtFloor : Phase::kDescending;
}

double L1Rounds::measure_excess(L1Workspace& workspace) {
  Vector& excess = workspace.excess;
  support().correlate(excess);
  residual_norm_ = support().residual_norm();
  excess.add(-iterate_.penalty, iterate_.weighted_signs);
  // A free atom is held to the tolerance of the cheapest other.
  simd::Vec<double> worst{};
  for (Index at = 0; at < excess.size(); at += Vector::kLanes) {
    const auto weights = simd::max(simd::abs(iterate_.weighted_signs.lanes(at)), simd::splat(1.0));
    worst = simd::max(worst, (simd::abs(excess.lanes(at)) - kNoise * residual_norm_) / weights);
  }
  return simd::largest<double>(worst) / iterate_.penalty;
}

// A step s against correlations c changes the squared residual by s . Gs - 2 s . c, where the ridge
// counts as part of the residual. A small residual would be lost in that difference.
std::optional<double> L1Rounds::correct_from_gram(L1Workspace& workspace) {
  constexpr double kLeastResidual = 0.02;
  if (!problem_.penalised() || phase_ != Phase::kAtLevel || residual_norm_ < kLeastResidual)
    return std::nullopt;
  const double before = residual_norm_ * residual_norm_ + cost().ridge;
  const double tolerance = problem_.precision().optimality * iterate_.penalty / 2;
  const auto squared_length =
      workspace.set.try_correction(workspace.excess, tolerance, workspace.step);
  if (!squared_length) return std::nullopt;
  const double after =
      before - *squared_length - 2 * iterate_.penalty * workspace.step.dot(iterate_.weighted_signs);
  residual_norm_ = std::sqrt(after - cost().ridge);
  support().set_residual_norm(residual_norm_);
  workspace.excess.set_zero(support().size());
  return std::sqrt(*squared_length);
}

bool L1Rounds::refine(L1Workspace& workspace, double stage, bool closing) {
  const double tolerance = problem_.precision().optimality;
  const auto highest_score = [&] { return iterate_.penalty * (1 + tolerance); };
  // No unlisted atom's correlation has changed by more than the residual has since the scan.
  double drift = 0;
  bool tracks_residual = false;
  const auto others_pass = [&] {
    if (workspace.set.lost_an_atom()) return false;
    const double tracked = tracks_residual ? workspace.scanned.distance(support().residual()) : 0;
    return shortlist_.ceiling() + drift + tracked <= highest_score();
  };

  double previous = kInfinity;
  for (int pass = 0; pass < kMostRefinements; ++pass) {
    double excess = measure_excess(workspace);
    // After a small correction, the correlations that the overlaps give are good enough.
    if (pass == 0 || workspace.set.noise() > tolerance * iterate_.penalty / 4) {
      workspace.set.measure();
    }
    if (const auto moved =
            excess > tolerance && !tracks_residual ? correct_from_gram(workspace) : std::nullopt) {
      drift += *moved;
      excess = 0;
    }
    const double noise = kNoise * residual_norm_;
    if (excess <= tolerance && is_on_target() &&
        workspace.set.worst_violator(highest_score(), noise) < 0) {
      if (!others_pass()) return false;
      set_ray(workspace, highest_score());
      return true;
    }
    // Each pass multiplies the excess by the overlaps' error times their condition number.
    if (excess > tolerance && excess > previous / 4) {
      iterate_.distrust_float();
      return false;
    }

    if (!std::exchange(tracks_residual, true)) workspace.scanned.assign(support().residual());
    const Index steps = iterate_.steps;
    workspace.active_set.settle(workspace.excess);
    advance(workspace, stage, noise);
    const bool stepped = iterate_.steps != steps;
    if (phase_ == Phase::kDescending || iterate_.precision == OverlapPrecision::kFloatFailed ||
        (stepped && !others_pass())) {
      return false;
    }
    previous = stepped || (pass == 0 && !closing) ? kInfinity : std::max(excess, 4 * tolerance);
  }
  return false;
}

L1Objective::Cost L1Rounds::cost() const {
  const Vector& coef = iterate_.support.coef();
  L1Objective::Cost cost{coef.dot(iterate_.weighted_signs), iterate_.support.ridge_cost(coef)};
  // Free atoms can fit a signal so well that their rounding is all of the objective.
  if (iterate_.costs_nothing()) {
    cost.rounding = std::pow(problem_.precision().rounding * std::min(coef.l1_norm(), 1e3), 2);
  }
  return cost;
}

// Since y = r + Dx, r . y is |r|^2 plus the code's product with its correlations. The dual needs a
// ray orthogonal to the free atoms, which the residual is only to a tolerance. So their part of the
// code is taken off the signal, which leaves an error of the second order.
void L1Rounds::set_ray(const L1Workspace& workspace, double peak) {
  const Vector& coef = support().coef();
  const L1Objective::Cost parts = cost();
  const double squared_norm = residual_norm_ * residual_norm_ + parts.ridge;
  ray_ = {squared_norm + iterate_.penalty * parts.l1_norm, std::sqrt(squared_norm), peak};
  for (Index i = 0; i < coef.size(); ++i) {
    if (std::abs(iterate_.weighted_signs[i]) > 0.5)
      ray_.along_signal += coef[i] * workspace.excess[i];
  }
}

void L1Rounds::give_up(L1Workspace& workspace, Status status, const Worker& worker) {
  return_to_best(workspace, worker);
  const double active_peak = iterate_.penalty * (1 + measure_excess(workspace));
  shortlist_.scan_exactly(support(), 1, kNoise * residual_norm_, worker);
  set_ray(workspace, std::max(shortlist_.best(), active_peak));
  shortlist_.clear();
  workspace.set.load(iterate_, objective_.weights(), shortlist_, false, 0, worker);
  // No scale makes the ray feasible while a free atom could still help.
  if (workspace.set.worst_violator(iterate_.penalty, kNoise * residual_norm_) >= 0) {
    ray_.peak = kInfinity;
  }
  record(workspace, status);
}

void L1Rounds::record(L1Workspace& workspace, Status status) {
  const Precision& limits = problem_.precision();
  const bool path_ends =
      !problem_.penalised() &&
      (phase_ == Phase::kAtFloor || (phase_ == Phase::kAtLevel && target_ <= limits.exact));
  if (path_ends) workspace.active_set.jump(0);
  do {
    Code& code = codes_[level_];
    support().write(code, path_ends ? limits.exact / 8 : 0);
    const double gap = objective_.write_gap(target_, cost(), ray_, code);
    code.n_iter = iterate_.steps - steps_before_level_;
    const bool feasible = objective_.meets_bound(target_, code);
    if (!feasible && objective_.proves_infeasible(target_, ray_)) {
      code.status = Status::kInfeasible;
    } else if (!feasible || gap > limits.gap) {
      code.status = status == Status::kConverged ? Status::kStalled : status;
    }
    ++level_;
    begin_level();
  } while (path_ends && !done());
}

}  // namespace sparsight
