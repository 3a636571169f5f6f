#pragma once

#include <vector>

#include "solvers/l1/iterate.hpp"
#include "solvers/penalty/l1_objective.hpp"
#include "solvers/scan/shortlist.hpp"

namespace sparsight {

// An iterate's active atoms and a few candidates, with the overlaps between the two and the
// candidates' correlations. The exact l1 methods make all their moves here, without the other
// atoms.
class WorkingSet {
 public:
  // What `up` and `down` hold for a side on which a candidate cannot enter.
  static constexpr double kClosed = 1e200;

  WorkingSet(const L1Problem& problem, const Gram<float>* gram)
      : atoms_(problem.job.atoms()),
        gram_(gram),
        positive_(problem.options.positive),
        free_bound_(4 * problem.precision().optimality) {}

  // The candidates are the shortlist's atoms and the inactive free ones. Changes of the support
  // stop at `max_steps` in all. An active atom that leaves is lost from sight until the next scan,
  // unless `watch_active` makes it a candidate too.
  void load(Iterate& iterate, const AtomWeights& weights, const Shortlist& shortlist,
            bool watch_active, Index max_steps, const Worker& worker);

  // Makes the terms an iterate's support, with a new factor. Atoms that depend on earlier ones, at
  // the iterate's precision, are dropped.
  void rebuild(Iterate& iterate, std::span<const Term> terms, const Worker& worker);

  // The weighted sign that an atom has while it is active.
  [[nodiscard]] double weighted_sign(AtomId atom, double weight, double sign) const {
    return sign * (is_one_sided(atom) ? std::max(weight, Iterate::kWeightless) : weight);
  }
  [[nodiscard]] double weighted_sign(Index candidate, double sign) const {
    return weighted_sign(candidates_[candidate], is_free(candidate) ? 0 : up_[candidate], sign);
  }
  [[nodiscard]] bool is_one_sided(AtomId atom) const {
    return positive_ && !atoms_.is_identity(atom);
  }

  [[nodiscard]] Iterate& iterate() { return *iterate_; }
  // What the moves since load() or measure() may have added to a correlation through rounding.
  [[nodiscard]] double noise() const {
    return (iterate_->in_double() ? kDoubleNoise : kFloatNoise) * std::sqrt(squared_travel_);
  }
  // False once the steps are used up, or the correlations are too noisy to decide by.
  [[nodiscard]] bool can_step() const {
    return iterate_->steps < max_steps_ && iterate_->precision != OverlapPrecision::kFloatFailed &&
           noise() < 0.02 * iterate_->penalty;
  }
  // Whether an atom has dropped out of sight since load(), so that optimality here proves nothing.
  [[nodiscard]] bool lost_an_atom() const { return lost_; }

  // A candidate is optimal at zero while -penalty * down <= correlation <= penalty * up.
  [[nodiscard]] const Vector& correlations() const { return correlations_; }
  [[nodiscard]] double correlation(Index candidate) const { return correlations_[candidate]; }
  [[nodiscard]] double bound(Index candidate) const { return up_[candidate]; }
  [[nodiscard]] const Vector& up() const { return up_; }
  [[nodiscard]] const Vector& down() const { return down_; }

  // Recomputes the candidates' correlations from the residual.
  void measure();

  // Sets the weights of a candidate's projection on the active atoms, and returns its squared
  // distance from their span.
  double project(Index candidate, Vector& projection);

  // The candidate whose correlation most exceeds its bound at this penalty, by more than `slack`,
  // or -1.
  [[nodiscard]] Index worst_violator(double penalty, double slack) const;

  // Takes the Newton step that removes `excess` from the active correlations, if the Gram matrix
  // shows that it leaves no more than `tolerance` and changes no sign. Returns the squared length
  // of the residual's change.
  std::optional<double> try_correction(const Vector& excess, double tolerance, Vector& step);

  // rates = the candidates' overlaps with the active atoms combined by `direction`
  void rates(const Vector& direction, Vector& rates) const;
  // Moves the active coefficients, and the candidates' correlations with them.
  void move(double step, const Vector& direction);
  void move(double step, const Vector& direction, const Vector& rates);

  // The active coefficients must already account for `coef`, whose sign is `sign`.
  void enter(Index candidate, double sign, double coef, const Vector& projection,
             double squared_distance);
  // See InverseFactor::remove.
  double leave(Index position, Vector& solution);
  void ignore(Index candidate) {
    close(candidate);
    lost_ = true;
  }

 private:
  struct Member {
    Index row;        // of the overlaps
    Index candidate;  // or -1
  };

  // The usual error of an overlap in each precision.
  static constexpr double kFloatNoise = 2e-7;
  static constexpr double kDoubleNoise = 1e-13;

  [[nodiscard]] bool is_free(Index candidate) const { return up_[candidate] == free_bound_; }
  void list_free_atoms();
  // Fills in a candidate's row of the overlaps, if it has none yet, and returns the row.
  const double* row_of(Index candidate);
  void open(Index candidate);
  void close(Index candidate) { up_[candidate] = down_[candidate] = kClosed; }
  // Lets an interruption through now and then.
  void check_in();
  void fill_overlaps(AtomSpan atoms, Index first_row);
  [[nodiscard]] const double* overlaps(Index position) const {
    return overlaps_.data() + members_[position].row * stride_;
  }

  const Atoms& atoms_;
  const Gram<float>* gram_;
  bool positive_;
  // A free atom's bound is zero, to this tolerance: a few times that of the active atoms, so that
  // one which depends on them does not seem to violate it.
  double free_bound_;
  const AtomWeights* weights_ = nullptr;
  Iterate* iterate_ = nullptr;
  const Worker* worker_ = nullptr;
  Index max_steps_ = 0;
  bool lost_ = false;
  double squared_travel_ = 0;

  std::vector<AtomId> candidates_;
  Vector correlations_;
  Vector up_;
  Vector down_;
  std::vector<Member> members_;
  // A row for each atom active at load(), then one for each candidate once it has entered.
  Buffer<double> overlaps_;
  Index stride_ = 0;
  std::vector<Index> candidate_rows_;
  Index n_rows_ = 0;
  Vector column_;
};

}  // namespace sparsight
