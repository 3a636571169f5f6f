#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

namespace sparsight {

using Index = std::ptrdiff_t;

// A contiguous row-major matrix that someone else owns. Rows are samples.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;

  [[nodiscard]] T* row(Index i) const { return data + i * cols; }
  // For a matrix that has either a row for each signal, or one row for all.
  [[nodiscard]] T* row_for(Index signal) const { return row(rows == 1 ? 0 : signal); }
};

// A read-only matrix of either precision.
using RealMatrix = std::variant<MatrixView<const float>, MatrixView<const double>>;

inline Index rows(const RealMatrix& matrix) {
  return std::visit([](auto view) { return view.rows; }, matrix);
}

inline Index cols(const RealMatrix& matrix) {
  return std::visit([](auto view) { return view.cols; }, matrix);
}

using AtomId = std::int32_t;

// A list of atoms for each signal: signal i has atoms[offsets[i]] to atoms[offsets[i + 1] - 1].
struct AtomLists {
  std::span<const std::int64_t> offsets;
  std::span<const AtomId> atoms;

  [[nodiscard]] std::span<const AtomId> operator[](Index i) const {
    return offsets.empty() ? atoms.first(0)
                           : atoms.subspan(offsets[i], offsets[i + 1] - offsets[i]);
  }
};

}  // namespace sparsight
