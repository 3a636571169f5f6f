// Block coordinate descent on 1/2 tr(D'AD) - tr(D'B), where A = X'X and B = X'Y. With the other
// atoms fixed, the best unit atom j points along B_j - the sum over i != j of A_ji d_i.
#include <cmath>

#include "base/checks.hpp"
#include "base/parallel.hpp"
#include "linalg/rows.hpp"
#include "linalg/tile.hpp"
#include "solvers/batch/job.hpp"
#include "sparsight/learning.hpp"

namespace sparsight {
namespace {

// A band's rows of AD come from one matrix product. They are then corrected for the atoms that move
// within the band, so the result is that of updating the atoms one by one.
constexpr Index kBand = Index{8} * kTileRows;

template <class T>
void check_shapes(const CodeStatistics<T>& statistics, Index n_atoms, Index n_features) {
  const auto& [codes, signals] = statistics;
  require(codes.rows == n_atoms && codes.cols == n_atoms && signals.rows == n_atoms &&
              signals.cols == n_features,
          "the statistics have shapes (", codes.rows, ", ", codes.cols, ") and (", signals.rows,
          ", ", signals.cols, ") but there are ", n_atoms, " atoms of ", n_features, " features");
}

template <class T>
class AtomUpdate {
 public:
  AtomUpdate(MatrixView<T> atoms, const CodeStatistics<T>& statistics, bool positive)
      : atoms_(atoms),
        statistics_(statistics),
        positive_(positive),
        stride_(round_up(atoms.cols, kTileWidth)),
        padded_(atoms.rows * stride_),
        band_(kBand * stride_) {
    for (Index j = 0; j < atoms.rows; ++j) {
      std::fill(std::copy_n(atoms.row(j), atoms.cols, padded(j)), padded(j + 1), T{0});
    }
  }

  void run(const Execution& execution) {
    constexpr Index kMultiplyAddsPerTask = Index{1} << 20;
    const Index step = kTileRows * divide_up(kMultiplyAddsPerTask, kTileRows * padded_.capacity());
    for (Index first = 0; first < atoms_.rows; first += kBand) {
      const Index count = std::min(kBand, atoms_.rows - first);
      parallel_ranges(execution, count, step, [&](Index begin, Index end, const Worker&) {
        for (; begin + kTileRows <= end; begin += kTileRows) multiply<kTileRows>(first, begin);
        for (; begin < end; ++begin) multiply<1>(first, begin);
      });
      for (Index i = 0; i < count; ++i) move_atom(first, i);
      for (Index j = first; j < first + count; ++j) {
        std::copy_n(atoms_.row(j), atoms_.cols, padded(j));
      }
    }
  }

 private:
  static constexpr Index kTileWidth = kTileColumns * simd::kLanes<T>;

  T* padded(Index atom) { return padded_.data() + atom * stride_; }
  T* band(Index i) { return band_.data() + i * stride_; }

  template <int Rows>
  void multiply(Index first, Index i) {
    const MatrixView<T> products = statistics_.code_products;
    for (Index at = 0; at < stride_; at += kTileWidth) {
      Tile<T, Rows, kTileColumns> tile;
      tile.add(products.row(first + i), products.cols, 1, padded(0) + at, stride_, atoms_.rows);
      tile.store(band(i) + at, stride_);
    }
  }

  // Turns row i of the band from a row of AD into the change of its atom.
  void move_atom(Index first, Index i) {
    const Index j = first + i;
    const T* products = statistics_.code_products.row(j);
    const T* wanted = statistics_.signal_products.row(j);
    const T* old = padded(j);
    T* row = band(i);
    add_rows(
        row, row, stride_, i, [&](Index earlier) { return band(earlier); },
        [&](Index earlier) { return products[first + earlier]; });
    for (Index at = 0; at < atoms_.cols; ++at) {
      const T value = wanted[at] - row[at] + products[j] * old[at];
      row[at] = positive_ ? std::max(value, T{0}) : value;
    }
    const double norm = std::sqrt(squared_norm(row, stride_));
    if (!std::isnormal(norm)) {
      std::fill_n(row, stride_, T{0});
      return;
    }
    T* atom = atoms_.row(j);
    const double scale = 1 / norm;
    for (Index at = 0; at < atoms_.cols; ++at) {
      atom[at] = static_cast<T>(row[at] * scale);
      row[at] = atom[at] - old[at];
    }
  }

  MatrixView<T> atoms_;
  const CodeStatistics<T>& statistics_;
  bool positive_;
  Index stride_;
  Buffer<T> padded_;  // the atoms as they were before the present band
  Buffer<T> band_;
};

}  // namespace

template <class T>
void add_statistics(const CodeStatistics<T>& statistics, MatrixView<const T> signals,
                    const CodesView& codes, double weight) {
  const Index n_atoms = statistics.code_products.rows;
  check_shapes(statistics, n_atoms, signals.cols);
  check_codes(codes, signals.rows, n_atoms, "codes");
  for (Index i = 0; i < signals.rows; ++i) {
    const AtomSpan support = codes.atoms[i];
    const double* coef = codes.coef.data() + codes.atoms.offsets[i];
    const T* signal = signals.row(i);
    for (Index a = 0; a < std::ssize(support); ++a) {
      const double scale = weight * coef[a];
      T* products = statistics.code_products.row(support[a]);
      for (Index b = 0; b < std::ssize(support); ++b) {
        products[support[b]] += static_cast<T>(scale * coef[b]);
      }
      T* sum = statistics.signal_products.row(support[a]);
      for (Index at = 0; at < signals.cols; ++at) sum[at] += static_cast<T>(scale) * signal[at];
    }
  }
}

template <class T>
void update_atoms(MatrixView<T> atoms, const CodeStatistics<T>& statistics, bool positive,
                  const Execution& execution) {
  require(atoms.rows > 0 && atoms.cols > 0, "there must be at least one atom and one feature");
  check_shapes(statistics, atoms.rows, atoms.cols);
  AtomUpdate<T>(atoms, statistics, positive).run(execution);
}

template void add_statistics(const CodeStatistics<float>&, MatrixView<const float>,
                             const CodesView&, double);
template void add_statistics(const CodeStatistics<double>&, MatrixView<const double>,
                             const CodesView&, double);
template void update_atoms(MatrixView<float>, const CodeStatistics<float>&, bool, const Execution&);
template void update_atoms(MatrixView<double>, const CodeStatistics<double>&, bool,
                           const Execution&);

}  // namespace sparsight
