#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sparsight/codes.hpp"
#include "sparsight/dictionary.hpp"

namespace sparsight {

enum class Form {
  kPenalty,   // min 1/2 |y - Dx|^2 + level sum w_j |x_j| + ridge/2 |x|^2
  kMaxError,  // min sum w_j |x_j| subject to |y - Dx| <= level; zero asks for equality
};

enum class Method {
  kActiveSet,  // exact, and the fastest
  kHomotopy,   // exact
  kAdmm,       // to a tolerance
};

struct LassoOptions {
  Form form = Form::kPenalty;
  bool positive = false;
  Method method = Method::kActiveSet;
  // Changes of the support for the exact methods, iterations for ADMM.
  std::optional<Index> max_iter;
  // ADMM stops once its duality gap is at most this share of the objective; 1e-4 if unset.
  std::optional<double> tolerance;
  // For Form::kPenalty. ADMM takes no ridge, weights or mask.
  double ridge = 0;
  // The w_j, in one row for all signals or one for each. Zero is allowed. Empty for all 1.
  RealMatrix weights = {};
  // Codes to start from, which change only the time taken. Empty for none.
  CodesView initial = {};
};

// Codes every signal at each level, in the order given. `levels` has one row for all signals, or
// one for each. They are solved from the largest down, each starting from the last one's solution.
std::vector<Codes> lasso_path(const Dictionary& dictionary, const Batch& batch,
                              MatrixView<const double> levels, const LassoOptions& options = {},
                              const Execution& execution = {});

inline std::vector<Codes> lasso_path(const Dictionary& dictionary, const Batch& batch,
                                     std::span<const double> levels,
                                     const LassoOptions& options = {},
                                     const Execution& execution = {}) {
  return lasso_path(dictionary, batch, {levels.data(), 1, std::ssize(levels)}, options, execution);
}

// With a level for each signal.
inline Codes lasso(const Dictionary& dictionary, const Batch& batch, std::span<const double> levels,
                   const LassoOptions& options = {}, const Execution& execution = {}) {
  const MatrixView<const double> column{levels.data(), std::ssize(levels), 1};
  return std::move(lasso_path(dictionary, batch, column, options, execution).front());
}

inline Codes lasso(const Dictionary& dictionary, const Batch& batch, double level,
                   const LassoOptions& options = {}, const Execution& execution = {}) {
  return lasso(dictionary, batch, std::span(&level, 1), options, execution);
}

}  // namespace sparsight
