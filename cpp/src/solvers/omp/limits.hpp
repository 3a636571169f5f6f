// When a pursuit stops.
#pragma once

#include "solvers/batch/job.hpp"
#include "sparsight/omp.hpp"

namespace sparsight {

// The limits of one signal, or of one set of signals.
struct OmpLimits {
  std::optional<Index> n_nonzero;
  std::optional<double> max_error;

  static OmpLimits of(const OmpOptions& options, Index signal);

  // The residual at which to stop, relative to a signal of this norm: a little inside the bound, so
  // that rounding the coefficients does not cross it. It exceeds 1 if no atom is needed.
  [[nodiscard]] double enough(const Job& job, double norm) const;

  // Where a pursuit ended.
  struct Outcome {
    Index size;
    Index dimension;  // of the signal's space
    double signal_norm;
    double exact_residual_norm;  // before the coefficients were rounded
    double residual_norm;
    bool is_fitted;  // whether the code is the least-squares fit on its atoms
  };
  [[nodiscard]] Status judge(const Job& job, const Outcome& outcome) const;
};

void check_limits(const OmpOptions& options, Index n_signals);

// The most atoms that any code can have.
Index max_atoms(const Atoms& atoms, const OmpOptions& options);

// Whether a Gram matrix repays its cost, for `n_pursuits` supports. If so it is returned.
template <class T>
const Gram<T>* gram_for_pursuit(const Job& job, const OmpOptions& options, Index n_pursuits);

// An atom whose squared distance from the span is below this lies in it, to the data's precision.
inline double span_resolution(const Job& job) { return job.is_float() ? 1e-13 : 1e-22; }

}  // namespace sparsight
