#pragma once

#include <span>
#include <vector>

#include "linalg/packed_matrix.hpp"

namespace sparsight {

// A matrix for iterations whose vectors change less and less. Between exact products, it multiplies
// only each vector's change, in 16 bits, so the error shrinks with the change.
template <class T>
class RunningProduct {
 public:
  // One vector and its product, both padded with zeros.
  struct Lane {
    std::vector<T> in;
    std::vector<T> out;
    std::vector<T> last_in;
  };

  // One thread's.
  struct Scratch {
    Buffer<T> in;
    Buffer<T> out;
    Buffer<PackedInt16> changes;
    Buffer<float> products;
    std::vector<double> norms;
  };

  RunningProduct() = default;
  // Row i of the matrix is values[i * row_step + j * column_step].
  RunningProduct(const double* values, Index rows, Index cols, Index row_step, Index column_step);

  [[nodiscard]] Lane make_lane() const;

  // Brings each lane's `out` up to date. A lane's first product must be exact.
  void run(std::span<Lane* const> lanes, bool exact, Scratch& scratch) const;

 private:
  void run_exactly(std::span<Lane* const> lanes, Scratch& scratch) const;
  void run_on_changes(std::span<Lane* const> lanes, Scratch& scratch) const;

  PackedMatrix<T> exact_;
  PackedMatrix<PackedInt16> unit_rows_;
  std::vector<T> row_norms_;
};

}  // namespace sparsight
