#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/buffer.hpp"
#include "linalg/simd.hpp"

namespace sparsight {

// Rows of scratch matrices are padded to this many elements: whole vectors on any instruction set.
inline constexpr Index kPadding = 16;

// A growable vector of doubles followed by zeros, so that loops over it need no scalar tail.
class Vector {
 public:
  static constexpr Index kLanes = simd::kLanes<double>;

  Vector() { grow(0); }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] double* data() { return buffer_.data(); }
  [[nodiscard]] const double* data() const { return buffer_.data(); }
  double& operator[](Index i) { return buffer_[i]; }
  double operator[](Index i) const { return buffer_[i]; }
  [[nodiscard]] simd::Vec<double> lanes(Index i) const { return simd::load(data() + i); }

  // Elements that are added are zero.
  void resize(Index size) {
    if (size + kPadding > buffer_.capacity()) grow(size);
    if (size < size_) std::fill(data() + size, data() + size_, 0.0);
    size_ = size;
  }

  void set_zero(Index size) {
    resize(0);
    resize(size);
  }

  void assign(const Vector& other, double scale = 1) {
    resize(other.size_);
    for (Index i = 0; i < size_; i += kLanes) simd::store(data() + i, scale * other.lanes(i));
  }

  // Sets element i to value(i). Whole vectors are stored, since a load of one would otherwise wait
  // for its separate elements to reach the cache.
  template <class Value>
  void gather(Index size, Value value) {
    resize(size);
    for (Index at = 0; at < size; at += kLanes) {
      const auto values = [&]<Index... I>(std::integer_sequence<Index, I...>) {
        return simd::Vec<double>{static_cast<double>(value(std::min(at + I, size - 1)))...};
      }(std::make_integer_sequence<Index, kLanes>{});
      simd::store(data() + at, simd::iota<double>() < static_cast<double>(size - at)
                                   ? values
                                   : simd::Vec<double>{});
    }
  }

  void push_back(double value) {
    resize(size_ + 1);
    buffer_[size_ - 1] = value;
  }

  void erase(Index position) {
    std::copy(data() + position + 1, data() + size_ + 1, data() + position);
    --size_;
  }

  // this += scale * other, for a finite scale
  void add(double scale, const Vector& other) {
    for (Index i = 0; i < size_; i += kLanes) {
      simd::store(data() + i, lanes(i) + scale * other.lanes(i));
    }
  }

  // Entry by entry.
  void multiply(const Vector& other) {
    for (Index i = 0; i < size_; i += kLanes) simd::store(data() + i, lanes(i) * other.lanes(i));
  }

  [[nodiscard]] double dot(const Vector& other) const {
    simd::Vec<double> even{};
    simd::Vec<double> odd{};
    for (Index i = 0; i < size_; i += 2 * kLanes) {
      even += lanes(i) * other.lanes(i);
      odd += lanes(i + kLanes) * other.lanes(i + kLanes);
    }
    return simd::sum<double>(even + odd);
  }

  [[nodiscard]] double squared_norm() const { return dot(*this); }
  [[nodiscard]] double norm() const { return std::sqrt(squared_norm()); }

  // Scales to unit length, unless it is zero, and returns the norm that it had.
  double normalise() {
    const double length = norm();
    if (length > 0) assign(*this, 1 / length);
    return length;
  }

  [[nodiscard]] double distance(const Vector& other) const {
    simd::Vec<double> total{};
    for (Index i = 0; i < size_; i += kLanes) {
      const auto difference = lanes(i) - other.lanes(i);
      total += difference * difference;
    }
    return std::sqrt(simd::sum<double>(total));
  }

  [[nodiscard]] double l1_norm() const {
    simd::Vec<double> total{};
    for (Index i = 0; i < size_; i += kLanes) total += simd::abs(lanes(i));
    return simd::sum<double>(total);
  }

 private:
  void grow(Index size) {
    const Index capacity = round_up(std::max(size, 2 * size_) + 4 * kPadding, kPadding);
    Buffer<double> larger(capacity);
    std::fill(std::copy_n(data(), size_, larger.data()), larger.data() + capacity, 0.0);
    buffer_ = std::move(larger);
  }

  Buffer<double> buffer_;
  Index size_ = 0;
};

// Calls visit(first + i) for each set bit i.
template <class Visit>
void for_each_bit(unsigned bits, Index first, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
}

}  // namespace sparsight
