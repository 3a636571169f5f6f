#include "solvers/l1/homotopy.hpp"

namespace sparsight {
namespace {

// Between atoms this close, as a squared distance, the path turns too fast to follow.
constexpr double kTwins = 1e-12;

}  // namespace

bool Homotopy::follow(double lowest, std::optional<double> error) {
  Iterate& iterate = set_.iterate();
  double& penalty = iterate.penalty;
  lowest = std::min(lowest, penalty);
  if (!error && penalty == lowest) return false;
  double squared_error = error ? iterate.support.residual().squared_norm() : 0;
  iterate.support.factor().solve(iterate.weighted_signs, direction_);

  while (true) {
    // Free atoms alone are within the bound, so nothing is cheaper.
    if (error && squared_error <= *error * *error && iterate.costs_nothing()) return true;
    // Along one segment, the squared residual is linear in the squared penalty.
    const double curvature = direction_.dot(iterate.weighted_signs);
    double goal = 0;
    if (error && curvature > 0) {
      const double squared_goal = penalty * penalty + (*error * *error - squared_error) / curvature;
      goal = std::sqrt(std::max(0.0, squared_goal));
    }
    const double end = std::max(goal, lowest);
    const double sense = end <= penalty ? 1 : -1;

    scratch_.assign(direction_, sense);
    const auto block = iterate.first_zero(std::abs(penalty - end), scratch_);
    set_.rates(direction_, rates_);
    const Crossing crossing = first_crossing(block.step, sense);
    set_.move(sense * crossing.step, direction_, rates_);
    if (crossing.candidate < 0 && block.position < 0) {
      penalty = end;
      return goal >= lowest;
    }

    const double next = std::max(penalty - sense * crossing.step, lowest);
    squared_error += curvature * (next - penalty) * (next + penalty);
    penalty = next;
    if (!set_.can_step()) return false;
    if (crossing.candidate >= 0) {
      bring_in(crossing);
    } else {
      set_.leave(block.position, direction_);
    }
  }
}

Homotopy::Crossing Homotopy::first_crossing(double step, double sense) const {
  using Lanes = simd::Vec<double>;
  const Iterate& iterate = set_.iterate();
  // A correlation that closes on its bound more slowly than this is tied with it, as a twin's is.
  const double tie = iterate.in_double() ? 1e-11 : 1e-5;
  Crossing first{step};
  for (Index at = 0; at < rates_.size(); at += Vector::kLanes) {
    const auto check = [&](double sign, Lanes bound) {
      const Lanes room = iterate.penalty * bound - sign * set_.correlations().lanes(at);
      const Lanes speed = sense * (bound - sign * rates_.lanes(at));
      const unsigned reached = simd::greater<double>(first.step * speed, room) &
                               simd::greater<double>(speed, tie * bound) &
                               simd::greater<double>(simd::splat(WorkingSet::kClosed), bound);
      for_each_bit(reached, 0, [&](Index lane) {
        const double reach = std::max(0.0, room[lane] / speed[lane]);
        if (reach < first.step) first = {reach, at + lane, sign};
      });
    };
    check(1, set_.up().lanes(at));
    check(-1, set_.down().lanes(at));
  }
  return first;
}

void Homotopy::bring_in(const Crossing& crossing) {
  const double squared_distance = set_.project(crossing.candidate, scratch_);
  if (squared_distance < std::max(kTwins, set_.iterate().resolution(scratch_))) {
    // The path cannot cross an atom of the active span. If this one only nearly lies there, it is
    // swapped in after the next scan.
    set_.ignore(crossing.candidate);
    return;
  }
  const double weighted_sign = set_.weighted_sign(crossing.candidate, crossing.sign);
  const double speed = (weighted_sign - rates_[crossing.candidate]) / squared_distance;
  direction_.add(-speed, scratch_);
  direction_.push_back(speed);
  set_.enter(crossing.candidate, crossing.sign, 0, scratch_, squared_distance);
}

}  // namespace sparsight
