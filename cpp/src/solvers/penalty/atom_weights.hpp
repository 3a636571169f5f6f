#pragma once

#include <memory>
#include <vector>

#include "dictionary/atoms.hpp"

namespace sparsight {

// What the l1 norm charges each unit atom: the caller's weight over the atom's length, scaled so
// that the cheapest costs 1. An atom of weight zero is free. Copies share their table.
class AtomWeights {
 public:
  // The caller's weights are all 1.
  explicit AtomWeights(const Atoms& atoms)
      : atoms_(&atoms), scale_(atoms.max_norm()), least_inverse_(atoms.min_relative_norm()) {}

  // Takes one row of the caller's weights, which must outlive this object.
  void read(const RealMatrix& weights, Index row);

  [[nodiscard]] double operator()(Index atom) const {
    return given(atom) * scale_ * atoms_->inverse_norm(atom);
  }
  // Zero for a free atom, so that scans pass over it.
  [[nodiscard]] double inverse(Index atom) const {
    const double weight = (*this)(atom);
    return weight > 0 ? 1 / weight : 0;
  }
  // All inverses, followed by zeros.
  [[nodiscard]] const float* inverses() const {
    return table_ ? table_->inverses.data() : atoms_->relative_norms();
  }
  // Whether a scan may take every inverse as 1. That only raises scores, so its ceiling still
  // holds.
  [[nodiscard]] bool are_equal() const { return least_inverse_ > 1 - 5e-7 && free_atoms().empty(); }
  // Of an atom that is neither free nor zero.
  [[nodiscard]] double least_inverse() const { return least_inverse_; }
  [[nodiscard]] AtomSpan free_atoms() const { return table_ ? table_->free_atoms : AtomSpan{}; }

  // The weighted l1 norm of a unit signal's code is this many times the caller's.
  [[nodiscard]] double scale() const { return scale_; }

 private:
  struct Table {
    std::vector<float> inverses;
    std::vector<AtomId> free_atoms;
  };

  template <class T>
  void read_row(const T* weights, Index row);
  [[nodiscard]] double given(Index atom) const {
    if (doubles_ != nullptr) return doubles_[atom];
    return floats_ != nullptr ? floats_[atom] : 1.0;
  }

  const Atoms* atoms_;
  const double* doubles_ = nullptr;
  const float* floats_ = nullptr;
  std::shared_ptr<Table> table_;
  double scale_;
  double least_inverse_;
};

}  // namespace sparsight
