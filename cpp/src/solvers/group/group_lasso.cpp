// The group lasso (Yuan and Lin, 2006), in rounds. A scan of all atoms lists the groups that most
// violate optimality, and Newton's method solves the problem on those and the active ones.
#include "sparsight/group_lasso.hpp"

#include "base/checks.hpp"
#include "solvers/batch/driver.hpp"
#include "solvers/group/variance_newton.hpp"
#include "solvers/penalty/duality.hpp"

namespace sparsight {
namespace {

// A round adds as many groups as are active, or this many.
constexpr Index kLeastNewGroups = 8;
// A round that adds groups is solved only to this violation, since more may follow.
constexpr double kRoughViolation = 0.03;
// The rounding of a correlation with y - Dx.
constexpr double kNoise = 1e-15;

class Solver final : public BlockSolver {
 public:
  explicit Solver(const GroupProblem& problem)
      : problem_(problem),
        job_(problem.job),
        all_(job_.atoms()),
        limits_(Precision::of(job_.is_float())),
        in_atom_space_(make_atom_space_fit(problem)),
        in_feature_space_(make_feature_space_fit(problem)),
        correlations_(all_.size()) {}

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    for (Index i = 0; i < count; ++i) {
      if (job_.norm(first + i) > 0) solve_signal(first + i, codes[i], worker);
    }
  }

 private:
  void solve_signal(Index signal, Code& code, const Worker& worker) {
    const double given = problem_.penalties[problem_.penalties.size() == 1 ? 0 : signal];
    penalty_ = given / job_.norm(signal) / all_.max_norm();
    job_.read(signal, signal_);
    working_.signal = signal;
    working_.groups.clear();
    variances_.resize(0);
    atoms_.clear();
    coef_.clear();
    residual_.assign(signal_);

    DualRay ray;
    // Whether the working groups are solved as well as they can be.
    for (bool finished = true;;) {
      worker.checkpoint();
      ray = scan(code.n_iter > 0 && fit_->residual() != nullptr ? *fit_->residual() : residual_);
      if ((finished && violators_.empty()) || code.n_iter >= problem_.max_steps) break;
      const bool grows = !violators_.empty();
      if (grows) renew_working_groups();
      const double tolerance =
          grows ? std::min(kRoughViolation, newton_.violation() / 4) : limits_.optimality;
      const Index steps = code.n_iter;
      bool progresses = true;
      while (progresses && newton_.violation() > tolerance && code.n_iter < problem_.max_steps) {
        progresses = newton_.step(worker);
        code.n_iter += progresses;
      }
      finished = !progresses || newton_.violation() <= limits_.optimality;
      if (code.n_iter == steps && finished) break;
      read_code();
    }
    write(ray, code);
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
      if (norm > penalty_ * (1 + limits_.optimality) + kNoise &&
          std::ranges::count(working_.groups, group) == 0) {
        violators_.emplace_back(-norm, group);
      }
    }
    return {residual.dot(signal_), residual.norm(), peak};
  }

  // Keeps the active groups, and adds the worst violators.
  void renew_working_groups() {
    const std::vector<Index> earlier = std::exchange(working_.groups, {});
    working_.offsets = {0};
    working_.atoms.clear();
    working_.lengths.resize(0);
    for (Index g = 0; g < std::ssize(earlier); ++g) {
      if (variances_[g] == 0) continue;
      variances_[working_.size()] = variances_[g];
      add_group(earlier[g]);
    }
    variances_.resize(working_.size());

    const Index n_new =
        std::min(std::ssize(violators_), std::max(kLeastNewGroups, working_.size()));
    std::ranges::partial_sort(violators_, violators_.begin() + n_new);
    // In the atoms' space, a step costs the cube of their number.
    const Index enough = std::max<Index>(2 * working_.lengths.size(), 256);
    for (Index i = 0; i < n_new && (working_.lengths.size() < enough || outnumbers_features());
         ++i) {
      add_group(violators_[i].second);
    }
    variances_.resize(working_.size());
    fit_ = outnumbers_features() ? in_feature_space_.get() : in_atom_space_.get();
    newton_.start(*fit_, working_, signal_, penalty_, variances_);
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

  void read_code() {
    atoms_.clear();
    coef_.clear();
    squared_norms_.assign(working_.size(), 0);
    for (Index g = 0; g < working_.size(); ++g) {
      for (Index i = working_.offsets[g]; i < working_.offsets[g + 1]; ++i) {
        const double value = variances_[g] * newton_.correlations()[i];
        if (value == 0 || working_.lengths[i] == 0) continue;
        atoms_.push_back(working_.atoms[i]);
        coef_.push_back(value * working_.lengths[i]);
        squared_norms_[g] += value * value;
      }
    }
    update_residual();
  }

  void update_residual() {
    residual_.assign(signal_);
    all_.add(atoms_, coef_.data(), -1, residual_);
    apply_mask(job_.mask(working_.signal), residual_.data(), residual_.size());
  }

  void write(const DualRay& ray, Code& code) {
    const double norm = job_.norm(working_.signal);
    for (Index i = 0; i < std::ssize(atoms_); ++i) {
      code.terms.emplace_back(atoms_[i], job_.output_coef(working_.signal, atoms_[i], coef_[i]));
      coef_[i] = code.terms[i].second * all_.norm(atoms_[i]) / norm;
    }
    if (job_.is_float()) update_residual();
    double objective = residual_.squared_norm() / 2;
    for (Index g = 0; !atoms_.empty() && g < std::ssize(squared_norms_); ++g) {
      objective += penalty_ * std::sqrt(squared_norms_[g]) * (1 + limits_.rounding);
    }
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
  std::unique_ptr<RidgeFit> in_atom_space_;
  std::unique_ptr<RidgeFit> in_feature_space_;
  RidgeFit* fit_ = nullptr;
  VarianceNewton newton_;

  double penalty_ = 0;  // for the unit signal and the longest atom
  Vector signal_;
  WorkingGroups working_;
  Vector variances_;
  std::vector<double> correlations_;
  std::vector<std::pair<double, Index>> violators_;  // negated norms, and groups

  // The code, on unit atoms, with the squared norm of each working group's part.
  std::vector<AtomId> atoms_;
  std::vector<double> coef_;
  std::vector<double> squared_norms_;
  Vector residual_;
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
      job.prepared().gram<double>(job.size(), 8 * working * working * m, job.execution());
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
  GroupProblem problem{job, Partition<AtomId>(groups), penalties, options.max_iter.value_or(1000)};
  choose_caches(problem);
  // Signals differ widely in their time, and gain nothing from company.
  constexpr Index kBlockSize = 4;
  return solve_batch(job,
                     {kBlockSize, [&problem](Index) { return std::make_unique<Solver>(problem); }});
}

}  // namespace sparsight
