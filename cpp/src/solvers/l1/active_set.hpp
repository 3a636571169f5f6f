#pragma once

#include "solvers/l1/working_set.hpp"

namespace sparsight {

// The primal active-set method of Lawson and Hanson, with signs, on a working set. It departs from
// theirs as Goldfarb and Idnani's does: an atom joins the factor only once its correlation has
// reached the penalty, so one that lies in the active span is swapped in rather than refused.
class ActiveSet {
 public:
  explicit ActiveSet(WorkingSet& set) : set_(set) {}

  // Takes the Newton step that removes `excess` from the active correlations, dropping the atoms
  // whose coefficients reach zero on the way.
  void settle(const Vector& excess);

  // Settles at another penalty. No atom enters.
  void jump(double penalty);

  // The candidate whose correlation most exceeds its bound at this penalty, by more than `slack`,
  // or -1.
  [[nodiscard]] Index worst_violator(double penalty, double slack) const;

  // Brings in violators until none is left. `tolerance` is relative to the penalty.
  void optimise(double tolerance, double slack);

 private:
  void bring_in(Index candidate, double tolerance);

  WorkingSet& set_;
  Vector direction_;
  Vector excess_;
};

}  // namespace sparsight
