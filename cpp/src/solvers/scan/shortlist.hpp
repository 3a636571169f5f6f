#pragma once

#include <vector>

#include "solvers/penalty/atom_weights.hpp"
#include "solvers/support/support.hpp"

namespace sparsight {

// How an atom's correlation, its product with the residual, becomes a score.
struct Scoring {
  const AtomWeights* weights = nullptr;  // if given, scores are divided by them
  bool positive = false;                 // a stored atom with a negative correlation scores zero

  [[nodiscard]] double operator()(const Atoms& atoms, Index atom, double correlation) const {
    const double size = positive && !atoms.is_identity(atom) ? correlation : std::abs(correlation);
    return weights != nullptr ? size * weights->inverse(atom) : size;
  }
};

// The best-scoring atoms outside a support, and a bound on the scores of all the others. It is
// filled either from approximate correlations, which are cheap, or by an exact scan.
class Shortlist {
 public:
  Shortlist(const Atoms& atoms, Scoring scoring) : all_(atoms), scoring_(scoring) {}

  // Call start(), then offer() for consecutive pieces of the stored atoms, then finish().
  // `correlations` is padded with zeros to whole vectors, and is overwritten. The true correlations
  // are within `error` of `scale` times those offered, and `scale` is 1 or the residual's norm.
  void start(Support& support, Index wanted, double scale, double error);
  // After start(): lists no atom whose offered score is below this, which must be positive.
  void set_floor(double score) { threshold_ = static_cast<float>(score); }
  void offer(Index first, Index count, float* correlations);
  void finish();

  // Scores every atom in double. Correlations of at most `noise` count as zero.
  void scan_exactly(Support& support, Index wanted, double noise, const Worker& worker);

  // Lists no atom, and proves nothing.
  void clear();

  // Drops the atoms that score less, and raises the ceiling to match.
  void keep_above(double score);

  [[nodiscard]] const Scoring& scoring() const { return scoring_; }
  [[nodiscard]] AtomSpan atoms() const { return atoms_; }
  [[nodiscard]] const Vector& correlations() const { return correlations_; }
  // The best score listed, or zero; the true one is within error().
  [[nodiscard]] double best() const { return best_; }
  [[nodiscard]] double error() const { return error_; }
  // No atom that is not listed truly scores more.
  [[nodiscard]] double ceiling() const { return ceiling_; }

 private:
  // `scores(i)` gives a vector of scores from the piece's atom i.
  template <class Scores>
  void collect(Index first, Index count, const float* correlations, Scores scores);
  void prune();
  // Calls visit(atom - first) for the active and excluded atoms in a range.
  template <class Visit>
  void for_each_hidden(Index first, Index count, Visit visit) const;

  const Atoms& all_;
  Scoring scoring_;
  Support* support_ = nullptr;
  Index wanted_ = 0;
  double scale_ = 1;

  // While filling: every atom offered that scores above the threshold.
  float threshold_ = 0;
  Index n_found_ = 0;
  std::vector<AtomId> found_;
  std::vector<float> found_correlations_;
  std::vector<float> found_scores_;
  std::vector<float> scratch_;

  std::vector<AtomId> atoms_;
  Vector correlations_;
  double best_ = 0;
  double error_ = 0;
  double ceiling_ = 0;
};

}  // namespace sparsight
