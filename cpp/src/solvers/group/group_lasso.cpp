// The group lasso (Yuan and Lin, 2006), in rounds. A scan of all atoms lists the groups that most
// violate optimality, and the problem is solved on those and the active ones: by block descent
// while that promises to be the faster, and then by Newton's method.
#include "sparsight/group_lasso.hpp"

#include "base/checks.hpp"
#include "solvers/batch/driver.hpp"
#include "solvers/group/block_descent.hpp"
#include "solvers/group/variance_newton.hpp"
#include "solvers/penalty/duality.hpp"

namespace sparsight {
namespace {

// A round adds as many groups as are active, or this many.
constexpr Index kLeastNewGroups = 8;
// A round that adds groups is solved only to this violation, since more may follow.
constexpr double kRoughViolation = 0.03;
// The gap is about the violation's share of the objective, so in float this meets its limit. The
// objective's own error is far smaller: about the violation's square.
constexpr double kFloatViolation = 1e-5;
// The rounding of a correlation with y - Dx.
constexpr double kNoise = 1e-15;

class Solver final : public BlockSolver {
 public:
  explicit Solver(const GroupProblem& problem)
      : problem_(problem),
        job_(problem.job),
        all_(job_.atoms()),
        limits_(Precision::of(job_.is_float())),
        tolerance_(job_.is_float() ? kFloatViolation : limits_.optimality),
        descent_(problem),
        in_atom_space_(make_atom_space_fit(problem)),
        in_feature_space_(make_feature_space_fit(problem)),
        correlations_(all_.size()) {}

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    for (Index i = 0; i < count; ++i) {
      if (job_.norm(first + i) > 0) solve_signal(first + i, codes[i], worker);
    }
  }

 private:
  enum class Method { kDescent, kNewton };

  void solve_signal(Index signal, Code& code, const Worker& worker) {
    const double given = problem_.penalties[problem_.penalties.size() == 1 ? 0 : signal];
    penalty_ = given / job_.norm(signal) / all_.max_norm();
    job_.read(signal, signal_);
    residual_.assign(signal_);
    working_.signal = signal;
    working_.groups.clear();
    working_.atoms.clear();
    coef_.resize(0);
    method_ = Method::kDescent;
    fit_ = nullptr;
    steps_ = 0;

    DualRay ray;
    // Whether the working groups are solved as well as they can be.
    for (bool finished = true;;) {
      worker.checkpoint();
      ray = scan(fit_ != nullptr && fit_->residual() != nullptr ? *fit_->residual() : residual_);
      const bool grows = !violators_.empty();
      if (steps_ >= problem_.max_steps || (finished && !grows)) {
        // Block descent only estimates its violation.
        if (method_ == Method::kNewton || ray.peak <= penalty_ * (1 + 4 * tolerance_) + kNoise ||
            steps_ >= problem_.max_steps)
          break;
        method_ = Method::kNewton;
      }
      if (grows) renew_working_groups();
      const double goal =
          grows ? std::clamp((ray.peak / penalty_ - 1) / 8, tolerance_, kRoughViolation)
                : tolerance_;
      // Every round takes a step or counts as one, so that max_iter ends any cycle.
      const Index steps = steps_;
      if (method_ == Method::kDescent) finished = descend(goal, worker);
      if (method_ == Method::kNewton) finished = take_newton_steps(goal, worker);
      steps_ = std::max(steps_, steps + 1);
    }
    write(ray, code);
  }

  // How many sweeps take as long as Newton's method would, which factorises about five times. The
  // rates were fitted to timings.
  [[nodiscard]] double sweeps_worth_newton() const {
    const auto k = static_cast<double>(coef_.size());
    const auto m = static_cast<double>(all_.n_features());
    const auto n_groups = static_cast<double>(working_.size());
    const double side = outnumbers_features() ? m : k;
    const bool cached = !problem_.covariances.empty() && k >= n_groups * kLeastCachedGroup;
    const double building = !outnumbers_features() ? 8 * k * k
                            : cached               ? 3 * n_groups * m * m
                                                   : k * m * m / 2;
    const double step = side * side * (side / 4 + n_groups) + building;
    return 5 * step / (k * m + 500 * n_groups);
  }

  // This and the next return whether the working groups are finished.
  bool descend(double goal, const Worker& worker) {
    constexpr Index kSpan = 5;  // sweeps over which the rate of convergence is judged
    const double budget = sweeps_worth_newton();
    double earlier = 0;
    descent_.restart();
    for (Index sweep = 0; steps_ < problem_.max_steps; ++sweep, worker.checkpoint()) {
      const double violation = descent_.sweep(working_, penalty_, coef_, residual_);
      ++steps_;
      if (violation <= goal) return violation <= tolerance_;
      if (sweep % kSpan != 1) continue;
      const double fall = std::log(std::exchange(earlier, violation) / violation) / kSpan;
      const bool too_slow = sweep > kSpan && !(std::log(violation / tolerance_) < budget * fall);
      if (too_slow || steps_ > problem_.max_steps / 2 + kSpan) {
        method_ = Method::kNewton;
        break;
      }
    }
    return false;
  }

  bool take_newton_steps(double goal, const Worker& worker) {
    if (fit_ == nullptr) {
      fit_ = outnumbers_features() ? in_feature_space_.get() : in_atom_space_.get();
      newton_.start(*fit_, working_, signal_, penalty_, coef_);
    }
    bool progresses = true;
    while (progresses && newton_.violation() > goal && steps_ < problem_.max_steps) {
      progresses = newton_.step(worker);
      steps_ += progresses;
    }
    newton_.read(coef_);
    update_residual();
    return !progresses || newton_.violation() <= tolerance_;
  }

  // Lists the violators outside the working set, and returns the dual ray along `residual`.
  DualRay scan(const Vector& residual) {
    all_.correlate_all(residual, [&](Index first, Index count, const double* products) {
      for (Index j = 0; j < count; ++j)
        correlations_[first + j] = products[j] * all_.norm(first + j);
    });
    for (const AtomId atom : job_.excluded(working_.signal)) correlations_[atom] = 0;
    violators_.clear();
    double peak = 0;
    for (Index group = 0; group < problem_.groups.size(); ++group) {
      double squared_norm = 0;
      for (const AtomId atom : problem_.groups[group])
        squared_norm += correlations_[atom] * correlations_[atom];
      const double norm = std::sqrt(squared_norm) / all_.max_norm();
      peak = std::max(peak, norm);
      if (norm > penalty_ * (1 + tolerance_) + kNoise &&
          std::ranges::count(working_.groups, group) == 0) {
        violators_.emplace_back(-norm, group);
      }
    }
    return {residual.dot(signal_), residual.norm(), peak};
  }

  // Keeps the active groups, and adds the worst violators.
  void renew_working_groups() {
    std::swap(working_, earlier_);
    working_.signal = earlier_.signal;
    working_.groups.clear();
    working_.offsets = {0};
    working_.atoms.clear();
    working_.lengths.resize(0);
    for (Index g = 0; g < earlier_.size(); ++g) {
      if (earlier_.norm_of(g, coef_) == 0) continue;
      std::copy(&coef_[earlier_.offsets[g]], &coef_[earlier_.offsets[g + 1]],
                &coef_[working_.offsets.back()]);
      add_group(earlier_.groups[g]);
    }
    coef_.resize(working_.offsets.back());

    const Index n_new =
        std::min(std::ssize(violators_), std::max(kLeastNewGroups, working_.size()));
    std::ranges::partial_sort(violators_, violators_.begin() + n_new);
    // In the atoms' space, a step costs the cube of their number.
    const Index enough = std::max<Index>(2 * working_.lengths.size(), 256);
    for (Index i = 0; i < n_new && (working_.lengths.size() < enough || outnumbers_features());
         ++i) {
      add_group(violators_[i].second);
    }
    coef_.resize(working_.offsets.back());
    fit_ = nullptr;
  }

  [[nodiscard]] bool outnumbers_features() const {
    return working_.lengths.size() > 3 * all_.n_features() / 2;
  }

  void add_group(Index group) {
    for (const AtomId atom : problem_.groups[group]) {
      if (std::ranges::binary_search(job_.excluded(working_.signal), atom)) continue;
      working_.atoms.push_back(atom);
      working_.lengths.push_back(all_.relative_norm(atom));
    }
    working_.groups.push_back(group);
    working_.offsets.push_back(std::ssize(working_.atoms));
  }

  void update_residual() {
    weights_.assign(coef_);
    weights_.multiply(working_.lengths);
    residual_.assign(signal_);
    all_.add(working_.atoms, weights_.data(), -1, residual_);
    apply_mask(job_.mask(working_.signal), residual_.data(), residual_.size());
  }

  void write(const DualRay& ray, Code& code) {
    const double norm = job_.norm(working_.signal);
    code.terms.reserve(coef_.size());
    for (Index i = 0; i < coef_.size(); ++i) {
      if (coef_[i] == 0) continue;
      const AtomId atom = working_.atoms[i];
      code.terms.emplace_back(
          atom, job_.output_coef(working_.signal, atom, coef_[i] * working_.lengths[i]));
      coef_[i] = code.terms.back().second * all_.max_norm() / norm;
    }
    update_residual();
    const double objective = residual_.squared_norm() / 2 + penalty_ * working_.sum_of_norms(coef_);
    code.n_iter = steps_;
    const double gap = std::max(0.0, objective - ray.penalised_bound(penalty_));
    code.residual_norm = norm * residual_.norm();
    code.gap = norm * norm * gap;
    if (!(gap <= std::max(limits_.gap * objective, kObjectiveNoise))) {
      code.status = code.n_iter >= problem_.max_steps ? Status::kMaxIter : Status::kStalled;
    }
  }

  const GroupProblem& problem_;
  const Job& job_;
  const Atoms& all_;
  const Precision& limits_;
  double tolerance_;
  BlockDescent descent_;
  VarianceNewton newton_;
  std::unique_ptr<RidgeFit> in_atom_space_;
  std::unique_ptr<RidgeFit> in_feature_space_;
  RidgeFit* fit_ = nullptr;  // null until Newton's method has started on this working set

  double penalty_ = 0;  // for the unit signal and the longest atom
  Vector signal_;
  Method method_ = Method::kDescent;
  Index steps_ = 0;
  WorkingGroups working_;
  WorkingGroups earlier_;
  Vector coef_;  // of the working atoms
  Vector residual_;
  Vector weights_;
  std::vector<double> correlations_;
  std::vector<std::pair<double, Index>> violators_;  // negated norms, and groups
};

// Large groups repay their covariances, and small ones a Gram matrix.
void choose_caches(GroupProblem& problem) {
  constexpr double kBytesForCovariances = 256 << 20;
  const Job& job = problem.job;
  const auto m = static_cast<double>(job.atoms().n_features());
  Index n_large = 0;
  for (Index group = 0; group < problem.groups.size(); ++group) {
    n_large += std::ssize(problem.groups[group]) >= kLeastCachedGroup;
  }
  if (n_large > 0 && n_large * m * m * sizeof(double) <= kBytesForCovariances) {
    problem.covariances = std::vector<Lazy<Matrix>>(problem.groups.size());
  }
  const double working =
      kLeastNewGroups * static_cast<double>(job.atoms().size()) / problem.groups.size();
  if (job.is_masked() || working > 2 * m) return;
  problem.gram =
      job.prepared().gram<double>(job.size(), 4 * working * working * m, job.execution());
}

}  // namespace

Codes group_lasso(const Dictionary& dictionary, const Batch& batch,
                  std::span<const std::int64_t> groups, std::span<const double> penalties,
                  const GroupLassoOptions& options, const Execution& execution) {
  check_one_or_each(std::ssize(penalties), rows(batch.signals), "penalty");
  for (const double penalty : penalties) check_penalty(penalty, "");
  check_max_iter(options.max_iter);
  require(std::ssize(groups) == dictionary.n_atoms(), "there are ", dictionary.n_atoms(),
          " atoms but groups has ", groups.size(), " labels");
  const Job job(dictionary, batch, execution);
  GroupProblem problem{job, Partition<AtomId>(groups), penalties, options.max_iter.value_or(2000)};
  choose_caches(problem);
  // Signals differ widely in their time, and gain nothing from company.
  constexpr Index kBlockSize = 4;
  return solve_batch(job,
                     {kBlockSize, [&problem](Index) { return std::make_unique<Solver>(problem); }});
}

}  // namespace sparsight
