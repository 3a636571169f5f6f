#include "solvers/omp/limits.hpp"

namespace sparsight {
namespace {

// What a Gram matrix saves one signal, in multiply-adds.
template <class T>
double gram_saving(const Atoms& atoms, const OmpOptions& options) {
  constexpr Index kTypicalSupport = 40;
  const Index most = max_atoms(atoms, options);
  const auto k = static_cast<double>(options.max_error || !options.max_error_each.empty()
                                         ? std::min(most, kTypicalSupport)
                                         : most);
  const auto n = static_cast<double>(atoms.size());
  const auto m = static_cast<double>(atoms.n_features());
  const bool scans = options.selection == Selection::kCorrelation;
  const double without =
      k * n * (scans ? 2.0 * m / sizeof(T) + 8 : m + 20) + 12 * k * k * m + 40000 * k;
  const double with = n * m + k * n * (1.2 * k + 25);
  return without - with;
}

}  // namespace

OmpLimits OmpLimits::of(const OmpOptions& options, Index signal) {
  const auto pick = [signal](auto each, auto for_all) {
    return each.empty() ? for_all : each[each.size() == 1 ? 0 : signal];
  };
  return {pick(options.n_nonzero_each, options.n_nonzero),
          pick(options.max_error_each, options.max_error)};
}

double OmpLimits::enough(const Job& job, double norm) const {
  // A vector this small, relative to the signal, is the data's own rounding.
  const double rounding = job.is_float() ? 3e-7 : 1e-13;
  const double bound = max_error.value_or(0);
  return norm <= bound ? 2 : std::max(bound / norm - rounding, rounding);
}

Status OmpLimits::judge(const Job& job, const Outcome& outcome) const {
  if (!outcome.is_fitted) return Status::kStalled;
  const auto meets_bound = [&](double residual_norm) {
    return !max_error || job.meets_bound(residual_norm, *max_error, outcome.signal_norm);
  };
  if (outcome.size == n_nonzero || meets_bound(outcome.residual_norm)) return Status::kConverged;
  // The pursuit ended because no atom helps. That proves nothing if only rounding is to blame.
  const bool proved = outcome.size < outcome.dimension && !meets_bound(outcome.exact_residual_norm);
  return proved ? Status::kInfeasible : Status::kStalled;
}

void check_limits(const OmpOptions& options, Index n_signals) {
  const Index n_counts = std::ssize(options.n_nonzero_each);
  const Index n_bounds = std::ssize(options.max_error_each);
  if (n_counts > 0) check_one_or_each(n_counts, n_signals, "n_nonzero");
  if (n_bounds > 0) check_one_or_each(n_bounds, n_signals, "max_error");
  for (Index i = 0; i < std::max({Index{1}, n_counts, n_bounds}); ++i) {
    const auto [n_nonzero, max_error] = OmpLimits::of(options, i);
    require(n_nonzero || max_error, "give n_nonzero, max_error or both");
    require(n_nonzero.value_or(1) > 0, "n_nonzero must be at least 1, got ", n_nonzero.value_or(0));
    if (max_error) check_error_bound(*max_error);
  }
}

Index max_atoms(const Atoms& atoms, const OmpOptions& options) {
  const Index limit = options.n_nonzero_each.empty() ? options.n_nonzero.value_or(atoms.size())
                                                     : std::ranges::max(options.n_nonzero_each);
  return std::min(limit, atoms.max_rank());
}

template <class T>
const Gram<T>* gram_for_pursuit(const Job& job, const OmpOptions& options, Index n_pursuits) {
  return job.prepared().gram<T>(n_pursuits, gram_saving<T>(job.atoms(), options), job.execution());
}

template const Gram<float>* gram_for_pursuit(const Job&, const OmpOptions&, Index);
template const Gram<double>* gram_for_pursuit(const Job&, const OmpOptions&, Index);

}  // namespace sparsight
