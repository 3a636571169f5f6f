// Products with rows that lie anywhere in memory, such as the active atoms of a dictionary.
// `row(i)` gives the address of row i. The dense operand is zero-padded to whole vectors.
#pragma once

#include <algorithm>
#include <type_traits>

#include "linalg/transpose.hpp"

namespace sparsight {
// Calls body(offset, load) across `length` columns; load(row) reads one vector of a row as T.
template <class T, class Body>
[[gnu::always_inline]] inline void across(Index length, Body body) {
  Index at = 0;
  for (; at + simd::kLanes<T> <= length; at += simd::kLanes<T>) {
    body(at, [at](const auto* row) { return simd::load_as<T>(row + at); });
  }
  if (at < length) {
    body(at, [at, length](const auto* row) { return simd::load_first<T>(row + at, length - at); });
  }
}

namespace detail {

template <int Count, class T, class Row, class Weight>
void add_group(const T* start, T* sum, Index length, Index first, Row row, Weight weight) {
  decltype(row(0)) rows[Count];
  simd::Vec<T> weights[Count];
  for (int i = 0; i < Count; ++i) {
    rows[i] = row(first + i);
    weights[i] = simd::splat(static_cast<T>(weight(first + i)));
  }
  across<T>(length, [&](Index at, auto load) {
    auto total = simd::load(start + at);
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) total += weights[i] * load(rows[i]);
    simd::store(sum + at, total);
  });
}

}  // namespace detail

template <class T>
double squared_norm(const T* values, Index length) {
  simd::Vec<double> even{};
  simd::Vec<double> odd{};
  across<double>(length, [&](Index, auto load) {
    even += load(values) * load(values);
    std::swap(even, odd);
  });
  return simd::sum<double>(even + odd);
}

template <class T, class From>
T dot(const From* row, const T* vector, Index length) {
  constexpr Index kLanes = simd::kLanes<T>;
  simd::Vec<T> sums[4] = {};
  Index first = 0;
  for (; first + 4 * kLanes <= length; first += 4 * kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      sums[i] +=
          simd::load_as<T>(row + first + i * kLanes) * simd::load(vector + first + i * kLanes);
    }
  }
  across<T>(length - first, [&](Index at, auto load) {
    sums[0] += load(row + first) * simd::load(vector + first + at);
  });
  return simd::sum<T>(sums[0] + sums[1] + (sums[2] + sums[3]));
}

// sum = start + the sum over i of weight(i) * row(i). The two may be the same.
template <class T, class Row, class Weight>
void add_rows(const T* start, T* sum, Index length, Index count, Row row, Weight weight) {
  constexpr int kGroup = 8;
  Index first = 0;
  for (; first + kGroup < count; first += kGroup, start = sum) {
    detail::add_group<kGroup>(start, sum, length, first, row, weight);
  }
  [&]<int... Rest>(std::integer_sequence<int, Rest...>) {
    ((count - first == Rest + 1
          ? detail::add_group<Rest + 1>(start, sum, length, first, row, weight)
          : void()),
     ...);
  }(std::make_integer_sequence<int, kGroup>{});
  if (count == 0 && start != sum) std::copy_n(start, length, sum);
}

// Calls emit(i, j, row(i) . vector j) for Width vectors that lie `stride` apart.
template <int Width, class T, class Row, class Emit>
void dot_rows(const T* vectors, Index stride, Index length, Index count, Row row, Emit emit) {
  constexpr int kLanes = simd::kLanes<T>;
  constexpr int kRows = Width == 1 ? 8 : simd::kRegisters / 2 / Width;
  constexpr int kSums = std::max(kRows * Width, kLanes);
  // A few rows left over are cheaper one by one than as a whole group.
  if (const Index rest = count % kRows; Width == 1 && rest <= 4) {
    count -= rest;
    for (Index i = count; i < count + rest; ++i) emit(i, 0, dot(row(i), vectors, length));
  }
  for (Index first = 0; first < count; first += kRows) {
    decltype(row(0)) rows[kRows];
    for (int i = 0; i < kRows; ++i) rows[i] = row(std::min(first + i, count - 1));
    simd::Vec<T> sums[kSums];
#pragma GCC unroll 16
    for (int i = 0; i < kSums; ++i) sums[i] = simd::Vec<T>{};
    across<T>(length, [&](Index at, auto load) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const auto values = load(rows[i]);
#pragma GCC unroll 4
        for (int j = 0; j < Width; ++j) {
          sums[i * Width + j] += values * simd::load(vectors + j * stride + at);
        }
      }
    });
    T dots[kSums];
#pragma GCC unroll 8
    for (int i = 0; i < kSums; i += kLanes) simd::store(dots + i, simd::sum_each<T>(sums + i));
    for (int i = 0; i < std::min<Index>(kRows, count - first); ++i) {
      for (int j = 0; j < Width; ++j) emit(first + i, j, dots[i * Width + j]);
    }
  }
}

}  // namespace sparsight
