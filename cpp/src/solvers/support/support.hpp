#pragma once

#include <vector>

#include "linalg/inverse_factor.hpp"
#include "solvers/batch/driver.hpp"

namespace sparsight {

// One unit signal's active unit atoms, with their coefficients, factor and residual. The
// signal's mask and the ridge both change the atoms' inner product, and are applied here alone.
class Support {
 public:
  explicit Support(const Job& job, double ridge = 0) : job_(job), ridge_(ridge) {}

  void start(Index signal);

  [[nodiscard]] Index size() const { return std::ssize(atoms_); }
  [[nodiscard]] AtomSpan atoms() const { return atoms_; }
  [[nodiscard]] AtomSpan excluded() const { return job_.excluded(index_); }
  [[nodiscard]] const Vector& coef() const { return coef_; }
  [[nodiscard]] const InverseFactor& factor() const { return factor_; }

  [[nodiscard]] double signal_norm() const { return job_.norm(index_); }

  // The most atoms that can be independent.
  [[nodiscard]] Index dimension() const { return dimension_; }
  [[nodiscard]] const std::uint8_t* mask() const { return mask_; }
  [[nodiscard]] bool is_masked() const { return mask_ != nullptr; }

  // What the ridge adds to a unit atom's overlap with itself.
  [[nodiscard]] double ridge(AtomId atom) const {
    const double inverse = job_.atoms().inverse_norm(atom);
    return ridge_ * inverse * inverse;
  }
  [[nodiscard]] bool has_ridge() const { return ridge_ > 0; }
  // The sum of ridge(atom) * values^2 over the active atoms.
  [[nodiscard]] double ridge_cost(const Vector& values) const;

  // As Atoms::overlaps, on the signal's features. The ridge is not added.
  void overlaps(AtomSpan rows, AtomSpan columns, bool precise, double* out, Index stride) const {
    job_.atoms().overlaps(rows, columns, precise, mask_, out, stride, scratch_);
  }
  // An atom's overlap with itself, in double and with the ridge.
  [[nodiscard]] double squared_norm(AtomId atom) const;
  // An atom on the signal's features.
  void read(AtomId atom, Vector& values) const;

  // The active atoms' correlations with the residual, less the ridge's pull on each.
  void correlate(Vector& correlations) { correlate(residual(), coef_, correlations); }

  // The residual is updated by the change in the coefficients, never recomputed. It is then the
  // exact residual of a signal within rounding of the true one, and its correlations keep their
  // relative accuracy however small it gets.
  const Vector& residual();
  double residual_norm() {
    if (!residual_norm_) residual_norm_ = residual().norm();
    return *residual_norm_;
  }
  // For a caller that knows it without the residual. It holds until the code next changes.
  void set_residual_norm(double norm) { residual_norm_ = norm; }

  // coef += step * direction
  void move(double step, const Vector& direction) {
    residual_norm_.reset();
    coef_.add(step, direction);
    pending_.add(step, direction);
  }

  // Corrects the weights of an atom's projection on the span against the atoms themselves, and
  // returns its squared distance. Overlaps alone lose a distance below 1e-7; this keeps it to
  // 1e-13.
  double correct_projection(AtomId atom, Vector& projection) const;

  // See InverseFactor for the other arguments. A removed atom's coefficient becomes zero.
  void append(AtomId atom, double coef, const Vector& projection, double squared_distance);
  double remove(Index position, Vector& solution);

  // Removes every atom.
  void clear() { start(index_); }

  // Rounds the coefficients to the output's precision, drops those of at most `negligible`, and
  // writes the terms and residual norm.
  void write(Code& code, double negligible = 0);

 private:
  void correlate(const Vector& rest, const Vector& weights, Vector& correlations) const;
  void subtract(AtomSpan atoms, const double* weights, Vector& from) const;

  const Job& job_;
  double ridge_;
  const std::uint8_t* mask_ = nullptr;
  Index dimension_ = 0;
  Index index_ = 0;
  Vector residual_;
  std::optional<double> residual_norm_;
  std::vector<AtomId> atoms_;
  Vector coef_;
  InverseFactor factor_;
  // Changes of the active and of the removed atoms' coefficients that the residual lacks.
  Vector pending_;
  std::vector<AtomId> removed_;
  std::vector<double> removed_pending_;
  mutable Buffer<double> scratch_;
};

}  // namespace sparsight
