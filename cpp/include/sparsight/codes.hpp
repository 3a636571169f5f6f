#pragma once

#include <cstdint>
#include <vector>

#include "sparsight/views.hpp"

namespace sparsight {

// Sparse codes that someone else owns: the atoms of each signal, and their coefficients.
struct CodesView {
  AtomLists atoms;
  std::span<const double> coef;
};

// The signals to code, one a row.
struct Batch {
  RealMatrix signals;
  // For each signal, the atoms that it may not use, in increasing order. Empty for none.
  AtomLists excluded = {};
  // One row for all signals, or one for each: zero where a feature is missing. Missing features are
  // left out of every fit and residual, and may hold anything. Empty for none.
  MatrixView<const std::uint8_t> mask = {};
};

enum class Status : std::uint8_t {
  kConverged,
  kMaxIter,     // stopped by the limit on iterations
  kInfeasible,  // proved: the error bound cannot be met; the code is the closest fit allowed
  kStalled,     // rounding stopped progress before optimality was proved
};

// Sparse codes as a compressed-row matrix, and a summary for each signal. When atoms and signals
// are both float, the coefficients are rounded to float and the summary describes those.
struct Codes {
  std::vector<std::int64_t> offsets;
  std::vector<AtomId> atoms;
  std::vector<double> coef;

  std::vector<double> residual_norm;
  // An upper bound on the objective's excess over its minimum. For OMP the objective is half the
  // squared residual, and the minimum is taken on the chosen atoms.
  std::vector<double> gap;
  std::vector<std::int64_t> n_iter;
  std::vector<Status> status;
};

}  // namespace sparsight
