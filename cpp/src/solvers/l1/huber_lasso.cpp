// Every l1 form over a large identity block, as Huber fits at a sequence of penalties.
#include "solvers/l1/huber.hpp"
#include "solvers/l1/plans.hpp"

namespace sparsight {
namespace {

constexpr double kStageRatio = 0.3;
// Stages on the way are solved only this well.
constexpr double kStageTolerance = 0.05;
constexpr int kMostStages = 100;

class Solver final : public BlockSolver {
 public:
  explicit Solver(const L1Problem& problem)
      : problem_(problem), limits_(problem.precision()), objective_(problem), fit_(problem) {}

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    const Index n_levels = std::ssize(codes) / count;
    for (Index i = 0; i < count; ++i) {
      signal_ = first + i;
      const auto own = codes.subspan(i * n_levels, n_levels);
      objective_.start(signal_);
      fit_.start(signal_);
      // Here about half of the features are inliers even of the empty code.
      const Atoms& atoms = problem_.job.atoms();
      penalty_ = atoms.relative_norm(atoms.n_stored()) / std::sqrt(atoms.n_features());
      for (Index level = objective_.write_trivial_levels(own); level < n_levels; ++level) {
        solve_level(objective_.level(level), own[level], worker);
      }
      // Newton's method can fail where the atoms' lengths differ by many orders.
      const auto failed = [](const Code& code) { return code.status != Status::kConverged; };
      if (!problem_.options.max_iter && std::ranges::any_of(own, failed)) {
        std::ranges::fill(own, Code{});
        plan_rounds(problem_, {1, {}}).make_solver(1)->solve(signal_, 1, own, worker);
      }
    }
  }

 private:
  void solve_level(double level, Code& code, const Worker& worker) {
    const Index first_step = fit_.steps();
    max_steps_ = first_step + std::min<Index>(problem_.options.max_iter.value_or(3000), 1 << 30);
    bool solved = false;
    if (problem_.penalised()) {
      solved = solve_penalised(level, code, worker);
    } else if (level > limits_.exact) {
      solved = solve_bounded(level, code, worker);
    } else {
      solved = solve_equality(level, code, worker);
    }
    code.n_iter = fit_.steps() - first_step;
    if (!solved) code.status = has_steps() ? Status::kStalled : Status::kMaxIter;
  }

  bool solve_penalised(double level, Code& code, const Worker& worker) {
    penalty_ = std::max(penalty_, level);
    while (penalty_ > level && has_steps()) {
      fit(false, worker);
      fit_.find_line();
      slide_to(std::max(level, kStageRatio * penalty_));
    }
    return write(level, fit(true, worker), false, code);
  }

  // Newton's method on the squared penalty, in which the squared residual is piecewise linear.
  bool solve_bounded(double level, Code& code, const Worker& worker) {
    // A little inside the bound, so that rounding the coefficients does not cross it.
    const double margin = limits_.rounding * (1 + 2 * level);
    const double aim = level - margin;
    // Penalties that are known to leave too small and too large a residual.
    double low = 0;
    double high = 1;
    bool near = false;
    for (int stage = 0;; ++stage) {
      const DualRay ray = fit(near, worker);
      if ((near && std::abs(ray.norm - aim) <= margin / 2) || !has_steps() ||
          stage == kMostStages) {
        return write(level, ray, false, code);
      }
      if (near) (ray.norm > aim ? high : low) = penalty_;
      const double least = fit_.find_line();
      const double share = (aim * aim - least * least) / (ray.norm * ray.norm - least * least);
      double next =
          penalty_ * (share > 0 ? std::clamp(std::sqrt(share), kStageRatio, 10.0) : kStageRatio);
      if (next <= low || next >= high) next = (low + high) / 2;
      near = near || std::abs(next / penalty_ - 1) < 0.2;
      slide_to(next);
    }
  }

  // Lowers the penalty until the end of the line fits the inliers exactly and is optimal (Madsen
  // and Nielsen, 1993).
  bool solve_equality(double level, Code& code, const Worker& worker) {
    for (bool near = false;; slide_to(kStageRatio * penalty_)) {
      const DualRay ray = fit(near, worker);
      const double least = fit_.find_line();
      // Below this penalty, rounding in the misfit swamps the correlations.
      if (penalty_ < 1e-12 * problem_.job.atoms().min_relative_norm() || !has_steps())
        return write(level, ray, true, code);
      if (near && least <= limits_.exact && write(level, ray, true, code)) return true;
      near = least < ray.norm / 2;
    }
  }

  [[nodiscard]] bool has_steps() const { return fit_.steps() < max_steps_; }

  DualRay fit(bool exactly, const Worker& worker) {
    return fit_.solve(penalty_, exactly ? limits_.optimality : kStageTolerance, max_steps_, worker);
  }

  void slide_to(double penalty) {
    fit_.slide(penalty / penalty_);
    penalty_ = penalty;
  }

  // Returns whether the code is within the tolerances.
  bool write(double level, const DualRay& ray, bool at_end, Code& code) {
    fit_.read(at_end, atoms_, coef_);
    for (double& value : coef_) value = at_end && std::abs(value) < limits_.exact / 64 ? 0 : value;
    const double l1_norm = objective_.write_terms(fit_.signal(), atoms_, coef_, code);
    return objective_.write_gap(level, {l1_norm}, ray, code) <= limits_.gap / (at_end ? 2 : 1) &&
           objective_.meets_bound(level, code);
  }

  const L1Problem& problem_;
  const Precision& limits_;
  L1Objective objective_;
  HuberFit fit_;
  Index signal_ = 0;
  Index max_steps_ = 0;
  double penalty_ = 1;
  std::vector<AtomId> atoms_;
  std::vector<double> coef_;
};

}  // namespace

std::optional<Plan> plan_huber(const L1Problem& problem) {
  const Job& job = problem.job;
  const Atoms& atoms = job.atoms();
  // An active set pays for the cube of the errors, and this for scans that are not batched.
  const Index m = atoms.n_features();
  if (!problem.is_plain()) return {};
  if (atoms.size() == atoms.n_stored() || m < 512 || atoms.n_stored() > m * m / 40) return {};
  for (Index i = 0; i < job.size(); ++i) {
    if (!job.excluded(i).empty() && atoms.is_identity(job.excluded(i).back())) return {};
  }
  return Plan{1, [&problem](Index) { return std::make_unique<Solver>(problem); }};
}

}  // namespace sparsight
