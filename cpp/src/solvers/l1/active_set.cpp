#include "solvers/l1/active_set.hpp"

#include "solvers/l1/whole_set.hpp"
#include "solvers/l1/working_set.hpp"

namespace sparsight {

template <class Set>
void ActiveSet<Set>::settle(const Vector& excess) {
  set_.iterate().support.factor().solve(excess, direction_);
  for (double rest = 1;;) {
    const auto block = set_.iterate().first_zero(rest, direction_);
    set_.move(block.step, direction_);
    if (block.position < 0) return;
    rest -= block.step;
    set_.leave(block.position, direction_);
  }
}

template <class Set>
void ActiveSet<Set>::jump(double penalty) {
  Iterate& iterate = set_.iterate();
  if (penalty == iterate.penalty) return;
  excess_.assign(iterate.weighted_signs, iterate.penalty - penalty);
  iterate.penalty = penalty;
  settle(excess_);
}

template <class Set>
void ActiveSet<Set>::optimise(double tolerance, double slack) {
  while (set_.can_step()) {
    const Index candidate =
        set_.worst_violator(set_.iterate().penalty * (1 + tolerance), slack + set_.noise());
    if (candidate < 0) return;
    bring_in(candidate, tolerance);
  }
}

// The candidate's coefficient grows from zero while the active ones move against its projection,
// which keeps their correlations fixed. Its own correlation falls at the rate of its squared
// distance.
template <class Set>
void ActiveSet<Set>::bring_in(Index candidate, double tolerance) {
  Iterate& iterate = set_.iterate();
  const double correlation = set_.correlation(candidate);
  const double sign = correlation > 0 ? 1 : -1;
  double excess = sign * (correlation - iterate.penalty * set_.weighted_sign(candidate, sign));
  double squared_distance = set_.project(candidate, direction_);
  if (squared_distance < iterate.resolution(direction_)) {
    if (!iterate.in_double() && !iterate.fills_the_space()) {
      iterate.distrust_float();
      return;
    }
    // An atom of the span is worth a swap only if it costs less than the atoms that it replaces.
    const double saving = sign * direction_.dot(iterate.weighted_signs) / set_.bound(candidate) - 1;
    if (saving <= tolerance) {
      iterate.distrust_float();
      set_.ignore(candidate);
      return;
    }
  }

  double coef = 0;
  while (true) {
    excess_.assign(direction_, -sign);
    const auto block =
        set_.iterate().first_zero(excess / std::max(squared_distance, 1e-60), excess_);
    set_.move(block.step, excess_);
    coef += block.step;
    if (block.position < 0) break;
    excess = std::max(0.0, excess - block.step * squared_distance);
    squared_distance += set_.leave(block.position, direction_);
  }
  set_.enter(candidate, sign, sign * coef, direction_, squared_distance);
}

template class ActiveSet<WorkingSet>;
template class ActiveSet<WholeSet>;

}  // namespace sparsight
