// The atoms' half of online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010). The codes X
// of all signals Y seen so far enter |Y - XD|^2 only through X'X and X'Y, so those are all it
// keeps.
#pragma once

#include "sparsight/codes.hpp"
#include "sparsight/execution.hpp"

namespace sparsight {

// Weighted sums over the signals seen so far. They start at zero. T is float or double.
template <class T>
struct CodeStatistics {
  MatrixView<T> code_products;    // X'X, of shape (n_atoms, n_atoms)
  MatrixView<T> signal_products;  // X'Y, of shape (n_atoms, n_features)
};

// Adds a batch's products, times `weight`. Weights that grow make older batches count for less.
template <class T>
void add_statistics(const CodeStatistics<T>& statistics, MatrixView<const T> signals,
                    const CodesView& codes, double weight);

// Replaces each atom in turn by the unit vector, with no negative entry if `positive`, that fits
// the past codes best. An atom that no code has used stays as it is.
template <class T>
void update_atoms(MatrixView<T> atoms, const CodeStatistics<T>& statistics, bool positive,
                  const Execution& execution = {});

}  // namespace sparsight
