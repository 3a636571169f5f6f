#pragma once

#include <optional>
#include <span>

#include "sparsight/codes.hpp"
#include "sparsight/dictionary.hpp"

namespace sparsight {

enum class Selection {
  kCorrelation,  // the atom at the smallest angle to the residual
  kResidual,     // the atom that leaves the smallest residual (orthogonal least squares)
};

// Give n_nonzero, max_error or both; the pursuit stops at whichever it reaches first.
struct OmpOptions {
  std::optional<Index> n_nonzero;
  std::optional<double> max_error;
  Selection selection = Selection::kCorrelation;
  // No negative coefficients. An atom whose coefficient falls to zero leaves the code.
  bool positive = false;
  // A limit for each signal, in place of the one for all.
  std::span<const Index> n_nonzero_each = {};
  std::span<const double> max_error_each = {};
};

// Orthogonal matching pursuit.
Codes omp(const Dictionary& dictionary, const Batch& batch, const OmpOptions& options,
          const Execution& execution = {});

// The same for sets of signals that share their atoms. `sets` has a label for each signal. Scores
// and max_error take in a whole set, as root sums of squares, and an atom that one signal excludes
// is excluded from its set. It takes no mask, sign constraint or limits for each signal.
Codes simultaneous_omp(const Dictionary& dictionary, const Batch& batch,
                       std::span<const std::int64_t> sets, const OmpOptions& options,
                       const Execution& execution = {});

}  // namespace sparsight
