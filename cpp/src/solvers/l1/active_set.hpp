#pragma once

#include "solvers/l1/iterate.hpp"

namespace sparsight {

// The primal active-set method of Lawson and Hanson, with signs. It departs from theirs as Goldfarb
// and Idnani's does: an atom joins the factor only once its correlation has reached the penalty, so
// one that lies in the active span is swapped in rather than refused. Set is WorkingSet or
// WholeSet.
template <class Set>
class ActiveSet {
 public:
  explicit ActiveSet(Set& set) : set_(set) {}

  // Takes the Newton step that removes `excess` from the active correlations, dropping the atoms
  // whose coefficients reach zero on the way.
  void settle(const Vector& excess);

  // Settles at another penalty. No atom enters.
  void jump(double penalty);

  // Brings in violators until none is left. `tolerance` is relative to the penalty.
  void optimise(double tolerance, double slack);

 private:
  void bring_in(Index candidate, double tolerance);

  Set& set_;
  Vector direction_;
  Vector excess_;
};

}  // namespace sparsight
