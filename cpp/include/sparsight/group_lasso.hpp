#pragma once

#include <optional>
#include <span>

#include "sparsight/codes.hpp"
#include "sparsight/dictionary.hpp"

namespace sparsight {

struct GroupLassoOptions {
  // Sweeps and Newton steps, for each signal.
  std::optional<Index> max_iter;
};

// Solves min 1/2 |y - Dx|^2 + penalty * the sum over groups g of |x_g|, exactly. `groups` has a
// label for each atom. There is one penalty for all signals, or one for each.
Codes group_lasso(const Dictionary& dictionary, const Batch& batch,
                  std::span<const std::int64_t> groups, std::span<const double> penalties,
                  const GroupLassoOptions& options = {}, const Execution& execution = {});

inline Codes group_lasso(const Dictionary& dictionary, const Batch& batch,
                         std::span<const std::int64_t> groups, double penalty,
                         const GroupLassoOptions& options = {}, const Execution& execution = {}) {
  return group_lasso(dictionary, batch, groups, std::span(&penalty, 1), options, execution);
}

}  // namespace sparsight
