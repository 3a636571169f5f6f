#pragma once

#include <vector>

#include "solvers/scan/shortlist.hpp"

namespace sparsight {

// Fills each shortlist from a 16-bit product of its support's residual with all stored atoms.
class ResidualScan {
 public:
  ResidualScan(const Job& job, const PackedInt16* packed, Index block_size)
      : sweep_(job.atoms(), packed, block_size, job.block_execution()),
        error_(Panels<PackedInt16>::error(job.atoms().n_features())) {}

  // The error of a correlation, relative to the residual's norm.
  [[nodiscard]] double error() const { return error_; }
  void request(Support& support, Index wanted, Shortlist& shortlist);
  // Serves the requests made since the last run.
  void run(const Worker& worker);

 private:
  Sweep<PackedInt16> sweep_;
  double error_;
  std::vector<Shortlist*> requests_;
};

}  // namespace sparsight
