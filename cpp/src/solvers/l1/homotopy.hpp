#pragma once

#include <optional>

#include "solvers/l1/working_set.hpp"

namespace sparsight {

// The homotopy of Osborne, Presnell and Turlach on a working set: it follows the piecewise linear
// path of solutions from kink to kink as the penalty changes. Atoms outside the working set are not
// watched; any that the path has passed are found by the next scan and brought in then.
class Homotopy {
 public:
  explicit Homotopy(WorkingSet& set) : set_(set) {}

  // Lowers the penalty to `lowest`. Given `error`, it instead moves the penalty either way, not
  // below `lowest`, until the residual has that norm, and returns whether it does.
  bool follow(double lowest, std::optional<double> error);

 private:
  struct Crossing {
    double step;
    Index candidate = -1;
    double sign = 0;
  };

  // The first candidate whose correlation meets its bound within `step`. `sense` is 1 while the
  // penalty falls and -1 while it rises.
  [[nodiscard]] Crossing first_crossing(double step, double sense) const;
  void bring_in(const Crossing& crossing);

  WorkingSet& set_;
  Vector direction_;  // the change of the coefficients as the penalty falls by one
  Vector rates_;
  Vector scratch_;
};

}  // namespace sparsight
