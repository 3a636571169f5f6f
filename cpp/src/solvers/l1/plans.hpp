// The methods among which lasso_path chooses.
#pragma once

#include <optional>

#include "solvers/penalty/l1_objective.hpp"

namespace sparsight {

// The active set or the homotopy, in rounds. It takes any problem.
Plan plan_rounds(const L1Problem& problem, const Execution& execution);

// For plain problems.
Plan plan_admm(const L1Problem& problem);

// Nothing unless the problem is plain, with an identity block that is better eliminated.
std::optional<Plan> plan_huber(const L1Problem& problem);

}  // namespace sparsight
