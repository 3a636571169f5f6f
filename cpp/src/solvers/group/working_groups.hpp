#pragma once

#include <vector>

#include "base/lazy.hpp"
#include "linalg/matrix.hpp"
#include "linalg/rows.hpp"
#include "solvers/batch/job.hpp"
#include "solvers/batch/partition.hpp"

namespace sparsight {

// The group lasso of a whole batch. It is solved for unit signals, and for atoms that keep their
// relative lengths, since a group's norm depends on them.
struct GroupProblem {
  const Job& job;
  Partition<AtomId> groups;
  std::span<const double> penalties;
  Index max_steps;
  const Gram<double>* gram = nullptr;
  // D_g' D_g for each group, if it is worth keeping. The first signal that needs one computes it.
  std::vector<Lazy<Matrix>> covariances = {};
};

// The groups that one signal's Newton steps work on, without the atoms that it excludes.
struct WorkingGroups {
  [[nodiscard]] Index size() const { return std::ssize(groups); }
  [[nodiscard]] AtomSpan atoms_of(Index position) const {
    return AtomSpan(atoms).subspan(offsets[position], offsets[position + 1] - offsets[position]);
  }

  // Of one group's part of `values`, which has an entry for each working atom.
  [[nodiscard]] double norm_of(Index position, const Vector& values) const {
    return std::sqrt(
        squared_norm(values.data() + offsets[position], std::ssize(atoms_of(position))));
  }
  [[nodiscard]] double sum_of_norms(const Vector& values) const {
    double sum = 0;
    for (Index g = 0; g < size(); ++g) sum += norm_of(g, values);
    return sum;
  }

  Index signal = 0;
  std::vector<Index> groups;
  std::vector<Index> offsets;  // of each group's atoms, and their end
  std::vector<AtomId> atoms;
  Vector lengths;  // of the atoms, relative to the longest in the dictionary
};

}  // namespace sparsight
