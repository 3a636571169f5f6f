// Small dense matrices that are factorised afresh for every signal. Eigen's rounding depends on
// where a matrix lies in memory, and so would depend on the thread.
#pragma once

#include "linalg/vector.hpp"

namespace sparsight {

// A row-major matrix of doubles whose rows and columns are padded with zeros to whole tiles.
class Matrix {
 public:
  static constexpr int kTileHeight = 4;
  static constexpr Index kTileWidth = 2 * Vector::kLanes;

  void set_zero(Index rows, Index cols);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index stride() const { return stride_; }
  [[nodiscard]] double* row(Index i) { return values_.data() + i * stride_; }
  [[nodiscard]] const double* row(Index i) const { return values_.data() + i * stride_; }

  // Adds scale * left' right to the upper triangle, and to a few entries below it.
  void add_upper_products(double scale, const Matrix& left, const Matrix& right);

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  Buffer<double> values_;
};

// A = U'U for a positive definite A.
class Cholesky {
 public:
  // Put A's upper triangle here, then call factorise().
  [[nodiscard]] Matrix& matrix() { return factor_; }
  void factorise();

  // values = A^-1 values
  void solve(Vector& values) const;
  // columns = U'^-1 columns, so that their products with each other are those through A^-1.
  void whiten(Matrix& columns) const;

 private:
  // Eliminates the rows above from each row i of `target`. finish(i) then returns the row's scale,
  // and how many of its leading entries become zero.
  template <class Finish>
  void eliminate(Matrix& target, Finish finish) const;

  Matrix factor_;  // U without its diagonal
  Vector inverse_diagonal_;
};

}  // namespace sparsight
