#pragma once

#include "solvers/omp/limits.hpp"
#include "solvers/support/support.hpp"

namespace sparsight {

// One signal's orthogonal matching pursuit, apart from the choice of atoms: the least-squares fit
// on the atoms chosen so far, and the rule for stopping.
class Pursuit {
 public:
  // What adding an atom would do, given its projection on the support.
  struct Trial {
    AtomId atom = -1;
    double correlation = 0;
    double squared_distance = 0;
    Vector projection;

    // Rounding in the squared distance grows with the weights of the projection.
    [[nodiscard]] bool is_within(double resolution) const {
      return squared_distance <= resolution * (1 + projection.squared_norm());
    }
  };

  Pursuit(const Job& job, const OmpOptions& options);

  void start(Index signal);

  [[nodiscard]] Support& support() { return support_; }
  [[nodiscard]] bool is_full() const { return support_.size() == max_atoms_; }
  [[nodiscard]] bool is_done() { return is_full() || support_.residual_norm() <= enough_; }
  // The residual's norm at which the pursuit stops, for the unit signal.
  [[nodiscard]] double enough() const { return enough_; }

  // Fills in a trial from the atoms themselves, in double. Returns false if the atom lies in the
  // support's span, to the precision of the data, or would need a sign that it may not have.
  bool try_exactly(AtomId atom, Trial& trial);
  // Returns whether other atoms left, as they may from a positive code. It uses up the trial then.
  bool add(Trial& trial);

  // Refines the fit against the true residual. Returns false if that does not converge.
  bool refine();

  // Call it after refine().
  void write(Code& code);

 private:
  [[nodiscard]] bool is_one_sided(AtomId atom) const {
    return options_.positive && !job_.atoms().is_identity(atom);
  }

  const Job& job_;
  const OmpOptions& options_;
  OmpLimits limits_;
  Index max_atoms_ = 0;
  Index steps_ = 0;
  double enough_ = 0;
  double excess_ = 0;
  bool corrects_projections_ = false;  // once the support holds a nearly dependent atom
  Support support_;
  std::vector<AtomId> tried_;
  Vector column_;
  Vector correction_;
};

// Nothing if the job is better off without a Gram matrix.
std::optional<Plan> plan_with_gram(const Job& job, const OmpOptions& options);
Plan plan_without_gram(const Job& job, const OmpOptions& options, const Execution& execution);

}  // namespace sparsight
