#include "linalg/matrix.hpp"

#include "linalg/tile.hpp"

namespace sparsight {
namespace {

constexpr int kHeight = Matrix::kTileHeight;
constexpr Index kWidth = Matrix::kTileWidth;
constexpr Index kLanes = Vector::kLanes;

// To a band of rows of `out` from `first`, in the columns from `column`, adds scale * left' right
// over the first `depth` rows of each.
void add_band(double scale, const Matrix& left, const Matrix& right, Index depth, Index first,
              Index column, Matrix& out) {
  for (Index at = column / kWidth * kWidth; at < out.cols(); at += kWidth) {
    Tile<double, kHeight, kWidth / kLanes> tile;
    tile.add(left.row(0) + first, 1, left.stride(), right.row(0) + at, right.stride(), depth);
    double* corner = out.row(first) + at;
    const Index stride = out.stride();
#pragma GCC unroll 8
    for (int i = 0; i < 2 * kHeight; ++i) {
      double* to = corner + i / 2 * stride + i % 2 * kLanes;
      simd::store(to, simd::load(to) + scale * tile.sums[i / 2][i % 2]);
    }
  }
}

}  // namespace

void Matrix::set_zero(Index rows, Index cols) {
  rows_ = rows;
  cols_ = cols;
  // An odd number of tiles, so that one column's entries spread over the cache sets.
  stride_ = (divide_up(cols, kWidth) | 1) * kWidth;
  const Index size = round_up(rows, kHeight) * stride_;
  if (size > values_.capacity()) values_.reserve(size + size / 2);
  std::fill_n(values_.data(), size, 0.0);
}

void Matrix::add_upper_products(double scale, const Matrix& left, const Matrix& right) {
  for (Index first = 0; first < rows_; first += kHeight) {
    add_band(scale, left, right, left.rows(), first, first, *this);
  }
}

template <class Finish>
void Cholesky::eliminate(Matrix& target, Finish finish) const {
  const Index end = round_up(target.cols(), kLanes);
  for (Index first = 0; first < factor_.rows(); first += kHeight) {
    const Index column = &target == &factor_ ? first / kWidth * kWidth : 0;
    add_band(-1, factor_, target, first, first, column, target);
    for (Index i = first; i < std::min(first + kHeight, factor_.rows()); ++i) {
      double* row = target.row(i);
      for (Index k = first; k < i; ++k) {
        const double weight = factor_.row(k)[i];
        const double* above = target.row(k);
        for (Index at = column; at < end; at += kLanes) {
          simd::store(row + at, simd::load(row + at) - weight * simd::load(above + at));
        }
      }
      const auto [scale, n_dropped] = finish(i);
      for (Index at = column; at < end; at += kLanes) {
        const auto kept = simd::iota<double>() >= static_cast<double>(n_dropped - at);
        simd::store(row + at, kept ? scale * simd::load(row + at) : simd::Vec<double>{});
      }
    }
  }
}

void Cholesky::factorise() {
  Vector& inverses = inverse_diagonal_;
  inverses.resize(factor_.rows());
  for (Index i = 0; i < factor_.rows(); ++i) inverses[i] = factor_.row(i)[i];
  eliminate(factor_, [&](Index i) {
    // Rounding can take a pivot below zero, but by no more than this.
    inverses[i] = 1 / std::sqrt(std::max(factor_.row(i)[i], 1e-15 * inverses[i]));
    return std::pair(inverses[i], i + 1);
  });
}

void Cholesky::whiten(Matrix& columns) const {
  eliminate(columns, [&](Index i) { return std::pair(inverse_diagonal_[i], Index{0}); });
}

void Cholesky::solve(Vector& values) const {
  const Index n = factor_.rows();
  for (Index i = 0; i < n; ++i) {
    const double value = values[i] * inverse_diagonal_[i];
    for (Index at = i / kLanes * kLanes; at < n; at += kLanes) {
      simd::store(values.data() + at, values.lanes(at) - value * simd::load(factor_.row(i) + at));
    }
  }
  values.multiply(inverse_diagonal_);
  // The newest values are read one by one, since a vector load would wait for their stores.
  for (Index i = n - 1; i >= 0; --i) {
    const double* row = factor_.row(i);
    const Index near = std::min(n, (i / kLanes + 2) * kLanes);
    simd::Vec<double> sums{};
    for (Index at = near; at < n; at += kLanes) sums += simd::load(row + at) * values.lanes(at);
    double rest = values[i] - simd::sum<double>(sums);
    for (Index j = near - 1; j > i; --j) rest -= row[j] * values[j];
    values[i] = rest * inverse_diagonal_[i];
  }
}

}  // namespace sparsight
