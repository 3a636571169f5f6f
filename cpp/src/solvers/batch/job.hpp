// A call's checked input, which the solvers read at unit length.
#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "dictionary/prepared.hpp"
#include "sparsight/codes.hpp"

namespace sparsight {

void check_atom_lists(const AtomLists& lists, Index n_signals, Index n_atoms, const char* name);
void check_codes(const CodesView& codes, Index n_signals, Index n_atoms, const char* name);
void check_error_bound(double max_error);
// `advice` follows the complaint if the penalty is zero.
void check_penalty(double penalty, const char* advice);
void check_max_iter(std::optional<Index> max_iter);
// For an option that is given once for all signals, or once for each.
void check_one_or_each(Index count, Index n_signals, const char* name);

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
  [[nodiscard]] bool is_masked() const { return batch_.mask.cols > 0; }
  // Zero at a signal's missing features, or null if the batch has no mask.
  [[nodiscard]] const std::uint8_t* mask(Index signal) const {
    return is_masked() ? batch_.mask.row_for(signal) : nullptr;
  }
  // Reads a signal at unit length, as a row for Panels<E> or as a vector. Missing features are
  // zero.
  template <class E>
  void read(Index signal, E* row) const {
    const double scale = norms_[signal] > 0 ? 1 / norms_[signal] : 0;
    std::visit([&](auto view) { Panels<E>::convert(view.row(signal), view.cols, scale, row); },
               signals_);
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
  void zero_missing_features();

  const Prepared& prepared_;
  const Batch& batch_;
  const Execution& execution_;
  RealMatrix signals_;  // the batch's, or their masked copy
  Buffer<double> masked_;
  std::vector<double> norms_;
};

// Leaves the products of `count` unit signals with all stored atoms in the sweep.
template <class T>
void sweep_signals(const Job& job, Index first, Index count, Sweep<T>& sweep,
                   const Worker& worker) {
  for (Index i = 0; i < count; ++i) job.read(first + i, sweep.vector(i));
  sweep.run(count, worker);
}

}  // namespace sparsight
