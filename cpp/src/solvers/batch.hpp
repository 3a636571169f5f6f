// The driver that all solvers share: it checks a batch, deals it out in blocks and joins the codes.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "dictionary/prepared.hpp"
#include "sparsight/codes.hpp"

namespace sparsight {

// One signal's result, in the caller's units.
struct Code {
  std::vector<std::pair<AtomId, double>> terms;
  double residual_norm = 0;
  double gap = 0;
  Index n_iter = 0;
  Status status = Status::kConverged;
};

void check_atom_lists(const AtomLists& lists, Index n_signals, Index n_atoms, const char* name);
void check_codes(const CodesView& codes, Index n_signals, Index n_atoms, const char* name);
void check_error_bound(double max_error);

// A checked batch with its dictionary.
class Job {
 public:
  Job(const Dictionary& dictionary, const Batch& batch, const Execution& execution);

  [[nodiscard]] const Prepared& prepared() const { return prepared_; }
  [[nodiscard]] const Atoms& atoms() const { return prepared_.atoms(); }
  [[nodiscard]] const Execution& execution() const { return execution_; }
  // For the work within a block. Threads go to the signals, unless there is only one.
  [[nodiscard]] Execution block_execution() const {
    return size() == 1 ? execution_ : Execution{1, {}};
  }
  [[nodiscard]] Index size() const { return std::ssize(norms_); }
  // Whether the codes are rounded to float.
  [[nodiscard]] bool is_float() const { return atoms().is_float() && batch_.signals.index() == 0; }

  [[nodiscard]] double norm(Index signal) const { return norms_[signal]; }
  [[nodiscard]] AtomSpan excluded(Index signal) const { return batch_.excluded[signal]; }
  // Reads a signal at unit length, as a row for Panels<E> or as a vector.
  template <class E>
  void read(Index signal, E* row) const {
    const double scale = norms_[signal] > 0 ? 1 / norms_[signal] : 0;
    std::visit([&](auto view) { Panels<E>::convert(view.row(signal), view.cols, scale, row); },
               batch_.signals);
  }
  void read(Index signal, Vector& unit) const {
    unit.resize(atoms().n_features());
    read(signal, unit.data());
  }

  // A bound of zero asks for equality, which is met to the rounding of the signal.
  [[nodiscard]] bool meets_bound(double residual_norm, double bound, double signal_norm) const {
    return residual_norm <= (bound > 0 ? bound : signal_norm * (is_float() ? 1e-5 : 1e-9));
  }

  // Converts a unit atom's coefficient for a unit signal to the caller's units and precision.
  [[nodiscard]] double output_coef(Index signal, AtomId atom, double coef) const;

 private:
  const Prepared& prepared_;
  const Batch& batch_;
  const Execution& execution_;
  std::vector<double> norms_;
};

// Leaves the products of `count` unit signals with all stored atoms in the sweep.
template <class T>
void sweep_signals(const Job& job, Index first, Index count, Sweep<T>& sweep,
                   const Worker& worker) {
  for (Index i = 0; i < count; ++i) job.read(first + i, sweep.vector(i));
  sweep.run(count, worker);
}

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

// Returns one Codes for each of the `n_levels` entries that a signal gets.
std::vector<Codes> solve_batch(const Job& job, Index n_levels, const Plan& plan);

// The block size for a solver that needs one product with the atoms for each signal.
inline constexpr Index kGramBlockSize = 96;

// The block size for a solver that holds a factor for each signal while it sweeps the atoms.
// Larger blocks repay the packing of atoms that are not cached.
Index sweep_block_size(const Atoms& atoms, bool packed, Index max_support);

}  // namespace sparsight
