#pragma once

#include "solvers/admm/projection.hpp"

namespace sparsight {

// Every so many iterations, the products are exact and the gap is checked.
inline constexpr Index kCheckInterval = 10;

// The atoms of one of a point's two parts, with what the l1 norm charges each sign of them.
template <class T>
struct AdmmPart {
  bool identity;
  Index first_atom;
  Index count;
  Index offset;  // in an iterate's arrays, where each part is padded to whole vectors
  std::vector<T> up;
  std::vector<T> down;
};

template <class T>
std::vector<AdmmPart<T>> admm_parts(const L1Problem& problem);

// One signal's ADMM, written as Douglas-Rachford splitting in one vector t: the code is
// z = shrink(t), and t moves towards the projection of 2z - t. The threshold of the shrinkage,
// which is ADMM's step size, is kept in balance for each signal. Where the problem is nearly a
// linear programme, on which plain ADMM spirals, it adds Halpern's anchor with restarts (Chen, Sun,
// Yuan, Zhang and Zhao, 2024). It stops on a duality gap, not on ADMM's residuals.
template <class T>
class AdmmIterate {
 public:
  AdmmIterate(const L1Problem& problem, const std::vector<AdmmPart<T>>& parts,
              const Spectrum<T>& spectrum);

  void start(Index signal, std::span<Code> codes);
  [[nodiscard]] bool done() const { return level_ == std::ssize(codes_); }
  [[nodiscard]] typename AdmmProjection<T>::Signal& signal() { return signal_; }

  // The two halves of an iteration, around the projection. It can stop only after an exact one.
  void shrink();
  void step(bool exact);

 private:
  void begin_level();
  // Records the code and goes on to the next level, if the gap or the iterations say so.
  void check(bool exact, double squared_step);
  // Sets the code's terms and residual norm, and returns its l1 norm in unit terms.
  double measure(Code& code);
  void rebalance();

  const L1Problem& problem_;
  L1Objective objective_;
  const std::vector<AdmmPart<T>>& parts_;
  double typical_eigenvalue_;
  double tolerance_;
  Index max_iter_;

  Index index_ = 0;
  std::span<Code> codes_;
  Index level_ = 0;
  double target_ = 0;
  typename AdmmProjection<T>::Signal signal_;
  std::vector<T> t_;
  std::vector<T> z_;
  std::vector<T> anchor_;
  double threshold_ = 0;
  Index iteration_ = 0;
  Index next_rebalance_ = 0;
  // Iterations since the anchor was set, or -1 without one, and the step's squared length then.
  Index age_ = -1;
  double anchor_step_ = 0;

  std::vector<AtomId> atoms_;
  std::vector<double> weights_;
};

}  // namespace sparsight
