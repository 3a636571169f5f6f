// What all solvers share: dealing a batch out in blocks, and joining the codes.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "solvers/batch/job.hpp"

namespace sparsight {

// One signal's result, in the caller's units.
struct Code {
  std::vector<std::pair<AtomId, double>> terms;
  double residual_norm = 0;
  double gap = 0;
  Index n_iter = 0;
  Status status = Status::kConverged;
};

// One thread's solver. A signal's code must not depend on the rest of its block.
class BlockSolver {
 public:
  virtual ~BlockSolver() = default;
  // `codes` has the same number of empty entries for each signal from `first`, signal by signal.
  virtual void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) = 0;
};

struct Plan {
  Index max_block_size;
  // Makes a solver for blocks of at most the given size.
  std::function<std::unique_ptr<BlockSolver>(Index)> make_solver;
};

// Returns one Codes for each of the entries that a signal gets. `places` says which Codes each
// entry goes to, in one row for all signals or one for each.
std::vector<Codes> solve_batch(const Job& job, const Plan& plan, MatrixView<const Index> places);
Codes solve_batch(const Job& job, const Plan& plan);

// For a solver that does not take the signals in their order.
Codes join_codes(std::span<Code> codes);

// The block size for a solver that needs one product with the atoms for each signal.
inline constexpr Index kGramBlockSize = 96;

// The block size for a solver that holds a factor for each signal while it sweeps the atoms.
// Larger blocks repay the packing of atoms that are not cached.
Index sweep_block_size(const Atoms& atoms, bool packed, Index max_support);

}  // namespace sparsight
