#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "linalg/panels.hpp"
#include "linalg/vector.hpp"
#include "sparsight/execution.hpp"
#include "sparsight/views.hpp"

namespace sparsight {

using AtomSpan = std::span<const AtomId>;

// The length of each row. Rejects NaN, infinity and lengths that would leave the range of the
// arithmetic; `name` says what the rows are.
std::vector<double> checked_norms(const RealMatrix& matrix, const char* name,
                                  const Execution& execution);

// Sets the values to zero where the mask is. A null mask keeps all.
template <class T>
void apply_mask(const std::uint8_t* __restrict mask, T* __restrict values, Index count) {
  if (mask == nullptr) return;
  for (Index i = 0; i < count; ++i) values[i] = mask[i] != 0 ? values[i] : T{0};
}

// The caller's atoms, followed by the implicit identity block, each seen at unit length. Solvers
// work on these and on unit signals, so their tolerances hold in any units.
class Atoms {
 public:
  Atoms(const RealMatrix& stored, double identity, const Execution& execution);

  [[nodiscard]] Index size() const { return std::ssize(norms_); }
  [[nodiscard]] Index n_stored() const { return n_stored_; }
  [[nodiscard]] Index n_features() const { return n_features_; }
  [[nodiscard]] Index max_rank() const { return std::min(size(), n_features_); }
  [[nodiscard]] bool is_float() const { return stored_.index() == 0; }
  [[nodiscard]] bool is_identity(Index atom) const { return atom >= n_stored_; }

  [[nodiscard]] double norm(Index atom) const { return norms_[atom]; }
  [[nodiscard]] const double* norms() const { return norms_.data(); }
  [[nodiscard]] double inverse_norm(Index atom) const { return inverse_norms_[atom]; }
  [[nodiscard]] double max_norm() const { return max_norm_; }
  // An atom's length relative to the longest.
  [[nodiscard]] double relative_norm(Index atom) const { return norms_[atom] / max_norm_; }
  [[nodiscard]] double min_relative_norm() const { return min_relative_norm_; }
  // All relative norms, followed by zeros.
  [[nodiscard]] const float* relative_norms() const { return relative_norms_.data(); }

  // Writes one atom as a row for Panels<E>.
  template <class E>
  void read(Index atom, E* row) const;

  // out[i] = atom i . vector
  void correlate(AtomSpan atoms, const Vector& vector, double* out) const;

  // Calls visit(first, count, products) for consecutive pieces of all atoms. It may change them.
  template <class Visit>
  void correlate_all(const Vector& vector, Visit visit) const {
    constexpr Index kPiece = 512;
    AtomId piece[kPiece];
    double products[kPiece];
    for (Index first = 0; first < size(); first += kPiece) {
      const Index count = std::min(kPiece, size() - first);
      std::iota(piece, piece + count, static_cast<AtomId>(first));
      correlate(AtomSpan(piece, count), vector, products);
      visit(first, count, products);
    }
  }

  // vector += scale * the sum of weights[i] * atom i
  void add(AtomSpan atoms, const double* weights, double scale, Vector& vector) const;

  // out[i * stride + j] = rows[i] . columns[j]. Float atoms are multiplied in float unless
  // `precise` is set. A `mask` that is not null is zero at the features to leave out.
  void overlaps(AtomSpan rows, AtomSpan columns, bool precise, const std::uint8_t* mask,
                double* out, Index stride, Buffer<double>& scratch) const;

 private:
  void prefetch(Index atom) const;
  template <int Width, class T>
  void project(AtomSpan atoms, const T* vectors, Index count, double* out, Index stride) const;

  RealMatrix stored_;
  Index n_stored_;
  Index n_features_;
  std::vector<double> norms_;
  std::vector<double> inverse_norms_;  // zero for a zero atom
  std::vector<float> relative_norms_;
  double max_norm_ = 0;
  double min_relative_norm_ = 1;
};

}  // namespace sparsight
