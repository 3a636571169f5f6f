#pragma once

#include "dictionary/atoms.hpp"
#include "sparsight/omp.hpp"

namespace sparsight {

// As OmpScores, for a set of signals: an atom's score sums its squared correlations with all of
// their residuals.
template <class T>
class SetScores {
 public:
  SetScores(Index n_atoms, Selection selection);

  // Rows of correlations and products have this length, and are padded with zeros.
  [[nodiscard]] Index length() const { return length_; }

  // The caller then fills each signal's correlations.
  void start(Index n_signals);
  [[nodiscard]] T* correlations(Index signal) { return correlations_.data() + signal * stride_; }
  void hide(AtomId atom) { room_[atom] = 0; }

  // A unit direction with these products joins the span, and each residual falls by its step along
  // it. Returns best().
  AtomId update(const T* products, const T* steps);
  // The atom with the best score, or -1 if none would improve the fit.
  AtomId best();

 private:
  template <bool Moves>
  AtomId pass(const T* products, const T* steps);

  Index n_atoms_;
  Index length_;
  Index stride_;
  bool by_residual_;
  Index n_signals_ = 0;
  Buffer<T> correlations_;
  Buffer<T> room_;  // as in OmpScores
  Buffer<T> scores_;
};

}  // namespace sparsight
