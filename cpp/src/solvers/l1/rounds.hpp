#pragma once

#include "solvers/l1/active_set.hpp"
#include "solvers/l1/homotopy.hpp"
#include "solvers/l1/whole_set.hpp"
#include "solvers/penalty/l1_objective.hpp"
#include "solvers/scan/shortlist.hpp"

namespace sparsight {

// One thread's scratch, which the signals of a block use in turn.
struct L1Workspace {
  L1Workspace(const L1Problem& problem, const Gram<float>* gram) : set(problem, gram) {}

  WorkingSet set;
  ActiveSet<WorkingSet> active_set{set};
  Homotopy homotopy{set};
  Vector excess;
  Vector scanned;
  Vector step;
  std::vector<Term> terms;
};

// Where the correlations of all atoms come from before a round.
enum class ScanSource {
  kGram,      // the caller's GramScan
  kResidual,  // the caller's ResidualScan
  kExact,     // the round itself, in double, once the caller's scan has proved too coarse
};

// Solves one signal exactly, in rounds. Before each round the caller fills the shortlist with
// approximate correlations. The round lowers the penalty a stage and solves the problem on the
// active and the shortlisted atoms. A code is final once correlations measured in double meet the
// optimality conditions there, and the shortlist's ceiling proves them for every other atom.
class L1Rounds {
 public:
  L1Rounds(const L1Problem& problem, ScanSource source);

  // `codes` receives one code for each level.
  void start(Index signal, std::span<Code> codes, L1Workspace& workspace, const Worker& worker);
  [[nodiscard]] bool done() const { return level_ == std::ssize(codes_); }

  [[nodiscard]] Support& support() { return iterate_.support; }
  [[nodiscard]] Shortlist& shortlist() { return shortlist_; }
  [[nodiscard]] Index wanted() const;
  // Whether the next round can use correlations with this error. If not, it scans by itself.
  [[nodiscard]] bool can_use_scan(double error);

  // Before the first round of a penalised problem, takes the steps that it can on all atoms at
  // once. Returns whether they reached the level. Then the set's correlations are current.
  bool descend(WholeSet& set, ActiveSet<WholeSet>& method, const float* products);
  // An atom that scores less than this, by a scan with that error, is not needed to prove the
  // level.
  [[nodiscard]] double closing_score(double error) const {
    return 0.98 * iterate_.penalty - 2 * error;
  }

  void run_round(L1Workspace& workspace, const Worker& worker);

 private:
  enum class Phase {
    kDescending,  // the penalty has further to fall
    kAtLevel,     // it is the level's own, or the one at which the residual meets the bound
    kAtFloor,     // it may fall no further, and the bound is still not met
  };

  enum class Pace {
    kBold,      // the penalty falls while atoms still violate it
    kCautious,  // it waits for them
  };

  // Smaller is better: how far the residual is beyond the bound, then the objective.
  using Merit = std::pair<double, double>;
  // The level's best iterate. It is kept up only once rounding has begun to matter.
  struct Best {
    Merit merit;
    std::vector<Term> terms;
    double penalty;
    Phase phase;
  };

  void begin_level();
  void start_from(AtomSpan atoms, const double* coef, L1Workspace& workspace, const Worker& worker);
  // Solves the problem on the active atoms alone.
  void settle(L1Workspace& workspace, const Worker& worker);
  [[nodiscard]] double next_stage();
  [[nodiscard]] double lowest_penalty() const;
  [[nodiscard]] double error_margin() const;
  [[nodiscard]] double aimed_error() const;
  [[nodiscard]] bool is_on_target() const;

  void advance(L1Workspace& workspace, double stage, double slack);
  // Returns whether the iterate is proved optimal, and if so sets the dual ray.
  bool refine(L1Workspace& workspace, double stage, bool closing);
  // Removes a small excess without reading the atoms again. Returns how far the residual moved.
  std::optional<double> correct_from_gram(L1Workspace& workspace);
  // Sets workspace.excess, and returns the largest relative to the penalty.
  double measure_excess(L1Workspace& workspace);
  // After a round that did not finish the level: goes on, goes on with more care, or gives up.
  void review_progress(L1Workspace& workspace, const Worker& worker);

  void refactorise(OverlapPrecision precision, L1Workspace& workspace, const Worker& worker);
  void restart_cautiously(L1Workspace& workspace, const Worker& worker);
  [[nodiscard]] Merit merit();
  void keep_if_best();
  void return_to_best(L1Workspace& workspace, const Worker& worker);

  [[nodiscard]] L1Objective::Cost cost() const;
  // Needs workspace.excess.
  void set_ray(const L1Workspace& workspace, double peak);
  void give_up(L1Workspace& workspace, Status status, const Worker& worker);
  void record(L1Workspace& workspace, Status status);

  const L1Problem& problem_;
  ScanSource callers_scan_;
  Index max_steps_;  // for a level
  Index usual_length_;
  Index gram_length_;
  L1Objective objective_;
  Iterate iterate_;
  Shortlist shortlist_;

  std::span<Code> codes_;
  Index level_ = 0;
  double target_ = 0;  // the level for the unit signal
  Index steps_before_level_ = 0;
  Phase phase_ = Phase::kDescending;
  Pace pace_ = Pace::kBold;
  ScanSource scan_ = ScanSource::kExact;
  double stage_ratio_ = 0;
  double residual_norm_ = 1;
  Index idle_rounds_ = 0;   // in a row, which changed neither the support nor the penalty
  Index final_rounds_ = 0;  // after the descent
  Index recoveries_ = 0;    // from the best iterate, after being stuck or astray
  Best best_ = {};
  DualRay ray_;
};

}  // namespace sparsight
