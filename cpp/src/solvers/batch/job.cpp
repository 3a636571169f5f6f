#include "solvers/batch/job.hpp"

#include <algorithm>
#include <cmath>

#include "base/checks.hpp"

namespace sparsight {

void check_atom_lists(const AtomLists& lists, Index n_signals, Index n_atoms, const char* name) {
  require(std::ssize(lists.offsets) == n_signals + 1, "the ", name, " are for ",
          std::ssize(lists.offsets) - 1, " signals but there are ", n_signals);
  require(lists.offsets.front() == 0 && std::ranges::is_sorted(lists.offsets) &&
              lists.offsets.back() <= std::ssize(lists.atoms),
          "the offsets of the ", name, " must rise from 0 to their number");
  for (Index i = 0; i < n_signals; ++i) {
    const AtomSpan atoms = lists[i];
    require(atoms.empty() ||
                (std::ranges::is_sorted(atoms) && atoms.front() >= 0 && atoms.back() < n_atoms),
            "the ", name, " of signal ", i, " must name atoms below ", n_atoms, " in order");
  }
}

void check_codes(const CodesView& codes, Index n_signals, Index n_atoms, const char* name) {
  check_atom_lists(codes.atoms, n_signals, n_atoms, name);
  require(codes.coef.size() == codes.atoms.atoms.size(), "the ", name,
          " need one coefficient an atom");
}

void check_error_bound(double max_error) {
  require(max_error >= 0 && std::isfinite(max_error),
          "max_error must be finite and at least 0, got ", max_error);
}

void check_penalty(double penalty, const char* advice) {
  require(penalty > 0 && std::isfinite(penalty), "penalty must be positive and finite, got ",
          penalty, penalty == 0 ? advice : "");
}

void check_max_iter(std::optional<Index> max_iter) {
  require(max_iter.value_or(1) > 0, "max_iter must be at least 1, got ", max_iter.value_or(0));
}

void check_one_or_each(Index count, Index n_signals, const char* name) {
  require(count == 1 || count == n_signals, name, " is given for ", count,
          " signals but there are ", n_signals, "; give it once for all, or once for each");
}

Job::Job(const Dictionary& dictionary, const Batch& batch, const Execution& execution)
    : prepared_(dictionary.prepared()),
      batch_(batch),
      execution_(execution),
      signals_(batch.signals) {
  require(cols(batch.signals) == atoms().n_features(), "signals have ", cols(batch.signals),
          " features but the atoms have ", atoms().n_features(),
          "; transform both with the same pipeline");
  if (!batch.excluded.offsets.empty()) {
    check_atom_lists(batch.excluded, rows(batch.signals), atoms().size(), "exclusions");
  }
  if (is_masked()) zero_missing_features();
  norms_ = checked_norms(signals_, "signals", execution);
}

void Job::zero_missing_features() {
  require(batch_.mask.cols == cols(signals_), "the mask has ", batch_.mask.cols,
          " features but the signals have ", cols(signals_));
  check_one_or_each(batch_.mask.rows, rows(signals_), "mask");
  const auto copy = [&]<class T>(MatrixView<const T> given) {
    const Index n_doubles = divide_up(given.rows * given.cols * Index{sizeof(T)}, sizeof(double));
    const MatrixView<T> masked{reinterpret_cast<T*>(masked_.reserve(n_doubles)), given.rows,
                               given.cols};
    for (Index i = 0; i < given.rows; ++i) {
      std::copy_n(given.row(i), given.cols, masked.row(i));
      apply_mask(mask(i), masked.row(i), given.cols);
    }
    signals_ = MatrixView<const T>{masked.data, given.rows, given.cols};
  };
  std::visit(copy, batch_.signals);
}

double Job::output_coef(Index signal, AtomId atom, double coef) const {
  const double value = coef * norms_[signal] / atoms().norm(atom);
  if (!is_float()) return value;
  require(std::abs(value) <= std::numeric_limits<float>::max(), "the code of signal ", signal,
          " overflows float32; rescale the atoms or use float64");
  return static_cast<float>(value);
}

}  // namespace sparsight
