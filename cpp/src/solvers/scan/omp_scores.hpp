#pragma once

#include <vector>

#include "dictionary/atoms.hpp"
#include "solvers/scan/span_products.hpp"
#include "sparsight/omp.hpp"

namespace sparsight {

// Every atom's correlation and, for Selection::kResidual, squared distance from the support's span,
// as OMP adds atoms. Each step moves the fit along a new unit direction, and both values are
// updated from the atoms' products with it.
template <class T>
class OmpScores {
 public:
  // The best score in each lane of each tile is kept.
  static constexpr int kVectors = SpanProducts<T>::kVectors;
  static constexpr Index kTile = SpanProducts<T>::kTile;

  // Only best() heeds options.positive.
  OmpScores(const Atoms& atoms, const OmpOptions& options);

  // All correlations start at zero.
  void start(AtomSpan excluded);
  // After start(), under a mask: the squared norms of `count` atoms from `first`.
  void set_squared_norms(Index first, Index count, const T* squared_norms);
  void hide(AtomId atom) { room_[atom] = 0; }

  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] bool by_residual() const { return by_residual_; }
  [[nodiscard]] T correlation(AtomId atom) const { return correlations_[atom]; }

  // correlations -= step * products, for `count` atoms from `first`. `spanned` says that the
  // direction joins the span. Products are padded with zeros to whole vectors.
  void update(Index first, Index count, const T* products, T step, bool spanned);

  // The same for the direction that `span` has begun. Returns best().
  AtomId update(SpanProducts<T>& span, T step);

  // After best(): lists the atoms whose score is above that share of the best atom's.
  void list_rivals(AtomId best, T share, std::vector<AtomId>& rivals) const;
  void correct(AtomId atom, T change) { correlations_[atom] += change; }
  [[nodiscard]] T score(AtomId atom) const { return scores(atom)[0]; }

  // The atom with the best score, or -1 if none would improve the fit.
  AtomId best();

 private:
  using Lanes = simd::Vec<T>;

  template <bool ByResidual>
  void update_tile(Index first, SpanProducts<T>& span, T step);
  [[nodiscard]] Lanes scores(Index at) const;
  [[nodiscard]] AtomId leader() const;

  Index n_atoms_;
  Index length_;
  bool by_residual_;
  Index n_one_sided_;  // the leading atoms, which a negative correlation does not help
  Buffer<T> correlations_;
  // The squared distance, or for Selection::kCorrelation the inverse of the squared norm. It is 0
  // for an atom that cannot be chosen.
  Buffer<T> room_;
  // The best score in each lane of each tile.
  Buffer<T> tile_scores_;
};

}  // namespace sparsight
