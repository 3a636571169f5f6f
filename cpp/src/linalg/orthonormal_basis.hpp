#pragma once

#include <vector>

#include "linalg/vector.hpp"

namespace sparsight {

// A QR factorisation that grows a vector at a time, by Gram-Schmidt with reorthogonalisation
// (Daniel, Gragg, Kaufman and Stewart, 1976).
class OrthonormalBasis {
 public:
  [[nodiscard]] Index size() const { return size_; }
  void clear() {
    size_ = 0;
    triangle_.clear();
  }

  // Turns `vector` into its unit part orthogonal to the basis, and appends that. Returns false,
  // leaving the basis unchanged, if the part's squared length is at most `resolution`.
  [[nodiscard]] bool try_append(Vector& vector, double resolution);

  // Turns weights on the basis into weights on the vectors that were appended. There is a row of
  // `count` for each.
  void to_original(double* weights, Index count) const;

 private:
  Index size_ = 0;
  Buffer<double> rows_;
  std::vector<double> triangle_;  // each appended vector's coordinates, one after the other
  std::vector<double> overlaps_;
};

}  // namespace sparsight
