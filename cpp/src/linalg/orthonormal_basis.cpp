#include "linalg/orthonormal_basis.hpp"

#include "linalg/rows.hpp"

namespace sparsight {

bool OrthonormalBasis::try_append(Vector& vector, double resolution) {
  const Index stride = round_up(vector.size(), Vector::kLanes);
  const auto row = [&](Index i) -> const double* { return rows_.data() + i * stride; };
  const Index first = std::ssize(triangle_);
  triangle_.resize(first + size_);
  overlaps_.resize(size_);
  // A pass leaves a part in the span of about the rounding of the vector that it began with. That
  // matters only if the vector has become much shorter, and then a second pass is enough.
  double squared_length = vector.squared_norm();
  for (int pass = 0; pass < 2 && size_ > 0; ++pass) {
    dot_rows<1>(vector.data(), 0, stride, size_, row, [&](Index i, Index, double dot) {
      overlaps_[i] = dot;
      triangle_[first + i] += dot;
    });
    add_rows(vector.data(), vector.data(), stride, size_, row,
             [&](Index i) { return -overlaps_[i]; });
    const double before = std::exchange(squared_length, vector.squared_norm());
    if (squared_length > before / 4) break;
  }
  if (squared_length <= resolution) {
    triangle_.resize(first);
    return false;
  }
  triangle_.push_back(vector.normalise());
  if ((size_ + 1) * stride > rows_.capacity()) rows_.grow(2 * (size_ + 1) * stride);
  std::copy_n(vector.data(), stride, rows_.data() + size_++ * stride);
  return true;
}

void OrthonormalBasis::to_original(double* weights, Index count) const {
  for (Index i = size_ - 1; i >= 0; --i) {
    const double* coordinates = triangle_.data() + i * (i + 1) / 2;
    const double inverse = 1 / coordinates[i];
    double* own = weights + i * count;
    for (Index c = 0; c < count; ++c) {
      const double weight = own[c] *= inverse;
      for (Index j = 0; j < i; ++j) weights[j * count + c] -= weight * coordinates[j];
    }
  }
}

}  // namespace sparsight
