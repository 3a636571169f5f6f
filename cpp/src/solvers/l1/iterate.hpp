#pragma once

#include "solvers/support/support.hpp"

namespace sparsight {

// How an iterate's overlaps between atoms are computed. It only ever moves down this list.
enum class OverlapPrecision {
  kFloat,        // refinement against the true residual removes their error
  kFloatFailed,  // the support is too ill-conditioned for that; no step is taken until kDouble
  kDouble,       // a projection is corrected against the atoms if it comes close to their span
  kCorrected,    // the support holds such an atom, so every projection is corrected
};

// An active atom.
struct Term {
  AtomId atom;
  double coef;
  double weighted_sign;
};

// The solution, among the atoms seen so far, of min 1/2 |y - Dx|^2 + penalty * sum w_j |x_j| with
// unit atoms. An active atom's correlation is therefore penalty * w_j sign(x_j).
struct Iterate {
  // Stands for the weight of a free atom that must stay positive, so that it still has a sign.
  static constexpr double kWeightless = 1e-100;

  // Squared distances from the active span, for a projection whose weights are small. From overlaps
  // a distance is a difference from 1, so float gives two digits of the first, and double gives
  // eight of the second. A corrected projection's rest is good to 1e-13, which gives two digits of
  // the third.
  static constexpr double kFloatResolution = 5e-6;
  static constexpr double kDoubleResolution = 1e-8;
  static constexpr double kCorrectedResolution = 1e-23;

  // How far a move may go before an active coefficient reaches zero.
  struct Block {
    double step;
    Index position = -1;  // or -1 for the whole step
  };

  Iterate(const Job& job, double ridge) : support(job, ridge) {}

  [[nodiscard]] bool in_double() const { return precision >= OverlapPrecision::kDouble; }
  // Each update of the factor is computed with the factor itself, so its errors compound. After
  // this many steps it is computed afresh, which costs about as much as those steps did.
  [[nodiscard]] Index refactoring_step() const { return steps_at_factoring + 32 + support.size(); }
  // Notes that rounding in the overlaps decided a step.
  void distrust_float() {
    if (!in_double()) precision = OverlapPrecision::kFloatFailed;
  }
  // Whether no active atom has a weight: every other is at least 1.
  [[nodiscard]] bool costs_nothing() const { return weighted_signs.l1_norm() < 0.5; }

  [[nodiscard]] bool fills_the_space() const { return support.size() == support.dimension(); }

  // The smallest squared distance that rounding in the overlaps does not swamp. It grows with the
  // weights of the projection.
  [[nodiscard]] double resolution(const Vector& projection) const {
    return (in_double() ? kCorrectedResolution : kFloatResolution) *
           (1 + projection.squared_norm());
  }
  // Whether overlaps alone give that distance to several digits.
  [[nodiscard]] bool is_clear_of_span(double squared_distance, const Vector& projection) const {
    return squared_distance >=
           (in_double() ? kDoubleResolution : kFloatResolution) * (1 + projection.squared_norm());
  }

  [[nodiscard]] Block first_zero(double step, const Vector& direction) const {
    const Vector& coef = support.coef();
    Block block{step};
    for (Index at = 0; at < coef.size(); at += Vector::kLanes) {
      const auto signs = weighted_signs.lanes(at);
      const auto end = (coef.lanes(at) + step * direction.lanes(at)) * signs;
      const unsigned crossing =
          simd::greater<double>(decltype(end){}, simd::max(end, direction.lanes(at) * signs));
      for_each_bit(crossing, at, [&](Index i) {
        const double reach = std::max(0.0, -coef[i] / direction[i]);
        if (reach <= block.step) block = {reach, i};
      });
    }
    return block;
  }

  // Each of these is a step. See InverseFactor for the arguments.
  void append(const Term& term, const Vector& projection, double squared_distance) {
    if (!is_clear_of_span(squared_distance, projection)) {
      precision = in_double() ? OverlapPrecision::kCorrected : OverlapPrecision::kFloatFailed;
      squared_distance = std::max(squared_distance, resolution(projection));
    }
    support.append(term.atom, term.coef, projection, squared_distance);
    weighted_signs.push_back(term.weighted_sign);
    ++steps;
  }
  double remove(Index position, Vector& solution) {
    weighted_signs.erase(position);
    ++steps;
    return support.remove(position, solution);
  }

  void list_terms(std::vector<Term>& terms) const {
    terms.resize(support.size());
    for (Index i = 0; i < support.size(); ++i)
      terms[i] = {support.atoms()[i], support.coef()[i], weighted_signs[i]};
  }

  Support support;
  Vector weighted_signs;  // w_j sign(x_j) for each active atom
  double penalty = 0;
  Index steps = 0;
  Index steps_at_factoring = 0;
  OverlapPrecision precision = OverlapPrecision::kFloat;
};

}  // namespace sparsight
