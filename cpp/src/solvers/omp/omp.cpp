// Orthogonal matching pursuit (Pati, Rezaiifar and Krishnaprasad, 1993).
#include "sparsight/omp.hpp"

#include "solvers/omp/pursuit.hpp"

namespace sparsight {

Codes omp(const Dictionary& dictionary, const Batch& batch, const OmpOptions& options,
          const Execution& execution) {
  check_limits(options, rows(batch.signals));
  const Job job(dictionary, batch, execution);
  auto plan = plan_with_gram(job, options);
  if (!plan) plan = plan_without_gram(job, options, execution);
  return solve_batch(job, *plan);
}

}  // namespace sparsight
