#include "sparsight/lasso.hpp"

#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "solvers/l1/plans.hpp"

namespace sparsight {
namespace {

void check_levels(MatrixView<const double> levels, Form form, Index n_signals) {
  const bool penalised = form == Form::kPenalty;
  require(levels.cols > 0, "give at least one penalty or error bound");
  check_one_or_each(levels.rows, n_signals, penalised ? "penalty" : "max_error");
  for (const double level : std::span(levels.data, levels.rows * levels.cols)) {
    if (penalised) {
      check_penalty(level,
                    "; for an exact fit use max_error=0, and for no l1 term use weights of 0");
    } else {
      check_error_bound(level);
    }
  }
}

void check_options(const L1Problem& problem) {
  const LassoOptions& options = problem.options;
  const Index n_atoms = problem.job.atoms().size();
  check_max_iter(options.max_iter);
  if (options.tolerance) {
    require(options.method == Method::kAdmm, "only ADMM takes a tolerance; the others are exact");
    require(*options.tolerance > 0 && *options.tolerance < 1,
            "tolerance must lie between 0 and 1, got ", *options.tolerance);
  }
  require(options.ridge >= 0 && std::isfinite(options.ridge),
          "ridge must be finite and at least 0, got ", options.ridge);
  require(options.ridge == 0 || problem.penalised(),
          "ridge goes with a penalty, not with max_error");
  require(options.method != Method::kAdmm || problem.is_plain(),
          "ADMM takes no ridge, weights or mask; use an exact method");
  if (cols(options.weights) > 0) {
    require(cols(options.weights) == n_atoms, "there are ", n_atoms, " atoms but ",
            cols(options.weights), " weights");
    check_one_or_each(rows(options.weights), problem.job.size(), "weights");
  }
  if (!options.initial.atoms.offsets.empty()) {
    check_codes(options.initial, problem.job.size(), n_atoms, "initial codes");
    require(std::ranges::all_of(options.initial.coef, [](double x) { return std::isfinite(x); }),
            "the initial codes hold NaN or infinity");
  }
}

Plan plan(const L1Problem& problem) {
  if (problem.options.method == Method::kAdmm) return plan_admm(problem);
  if (problem.options.method == Method::kActiveSet) {
    if (auto huber = plan_huber(problem)) return *huber;
  }
  return plan_rounds(problem, problem.job.execution());
}

}  // namespace

std::vector<Codes> lasso_path(const Dictionary& dictionary, const Batch& batch,
                              MatrixView<const double> levels, const LassoOptions& options,
                              const Execution& execution) {
  check_levels(levels, options.form, rows(batch.signals));
  std::vector<Index> places(levels.rows * levels.cols);
  std::vector<double> sorted(places.size());
  for (Index row = 0; row < levels.rows; ++row) {
    const double* given = levels.row(row);
    const auto order = std::span(places).subspan(row * levels.cols, levels.cols);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index i) { return std::pair(-given[i], i); });
    std::ranges::transform(order, &sorted[row * levels.cols], [&](Index i) { return given[i]; });
  }

  const Job job(dictionary, batch, execution);
  L1Problem problem{
      job, options, {sorted.data(), levels.rows, levels.cols}, AtomWeights(job.atoms())};
  check_options(problem);
  if (rows(options.weights) == 1) problem.common_weights.read(options.weights, 0);
  return solve_batch(job, plan(problem), {places.data(), levels.rows, levels.cols});
}

}  // namespace sparsight
