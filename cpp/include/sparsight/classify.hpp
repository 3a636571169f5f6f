#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sparsight/codes.hpp"
#include "sparsight/dictionary.hpp"

namespace sparsight {

// The class of an atom that every class may use in its reconstruction.
inline constexpr std::int32_t kSharedAtom = -1;

struct ClassScores {
  // For each signal and class, row by row: the norm of the signal less what the class's atoms and
  // the shared atoms contribute.
  std::vector<double> residuals;
  // For each signal, the sparsity concentration index of Wright et al.: 1 if one class holds all
  // of the l1 norm outside the shared atoms, 0 if all hold equal parts or there is none.
  std::vector<double> concentration;
};

// `atom_classes` has an entry for each stored atom. An identity block is shared. Residuals leave
// out the batch's missing features.
ClassScores score_classes(const Dictionary& dictionary, const Batch& batch, const CodesView& codes,
                          std::span<const std::int32_t> atom_classes, Index n_classes,
                          const Execution& execution = {});

inline ClassScores score_classes(const Dictionary& dictionary, const RealMatrix& signals,
                                 const CodesView& codes, std::span<const std::int32_t> atom_classes,
                                 Index n_classes, const Execution& execution = {}) {
  return score_classes(dictionary, Batch{signals}, codes, atom_classes, n_classes, execution);
}

}  // namespace sparsight
