#pragma once

#include <optional>

#include "solvers/penalty/l1_objective.hpp"

namespace sparsight {

// The smooth half of ADMM for a block of signals. With B the unit atoms and the identity block,
// it moves each point v to v + B'p, where p = (B B' + mu I)^-1 (y - B v). The residual there is
// mu p, so the move is the proximal step of the squared residual for a given mu, and the projection
// on the error bound for the mu that meets it.
template <class T>
class AdmmProjection {
 public:
  using Lane = typename RunningProduct<T>::Lane;

  struct Signal {
    explicit Signal(const Spectrum<T>& spectrum);

    // The stored atoms' part and the identity block's part of the point, and of its move.
    [[nodiscard]] T* point(bool identity) { return (identity ? wanted : fitted).in.data(); }
    [[nodiscard]] const T* move(bool identity) const {
      return identity ? identity_move.data() : atoms_move.out.data();
    }

    Vector unit;
    double outside = 0;  // the norm of the part that no atom reaches
    double mu = 1;       // found anew if there is an error bound
    std::optional<double> error;
    DualRay ray;  // of the last p, without its peak
    // How far p's correlations may exceed its move, through the part of the atoms outside the
    // basis.
    double unseen_correlation = 0;

    Lane fitted;         // W times the stored part of v
    Lane wanted;         // U' times y less the identity part of v
    Lane atoms_move;     // W' times the weights of p
    Lane features_move;  // what p has beyond a multiple of y less the identity part of v
    std::vector<T> identity_move;
  };

  AdmmProjection(const Job& job, const Spectrum<T>& spectrum);

  // Fills in each signal from its `unit`.
  void prepare(std::span<Signal* const> signals);

  // It destroys the identity part of the points. See RunningProduct for `exact`.
  void run(std::span<Signal* const> signals, bool exact);

 private:
  void multiply(const RunningProduct<T>& matrix, std::span<Signal* const> signals,
                Lane Signal::* lane, bool exact);
  void weigh(Signal& signal);
  // `misfit_` is U'(y - B v), and `outside` the norm of the rest of y - B v.
  [[nodiscard]] double solve_for_mu(double error, double outside, double guess) const;

  const Spectrum<T>& spectrum_;
  Index n_features_;
  bool identity_;
  std::vector<Lane*> lanes_;
  typename RunningProduct<T>::Scratch scratch_;
  Vector misfit_;
};

}  // namespace sparsight
