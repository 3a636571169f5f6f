#include "dictionary/atoms.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/checks.hpp"
#include "base/parallel.hpp"
#include "linalg/rows.hpp"

namespace sparsight {
namespace {

template <class T>
constexpr double kLongest = std::is_same_v<T, float> ? 1e30 : 1e100;

template <class T>
void check_row(const T* values, Index length, double norm, Index row, const char* name) {
  if (norm >= 1 / kLongest<T> && norm <= kLongest<T>) return;
  const std::span all(values, length);
  if (std::ranges::all_of(all, [](T value) { return value == 0; })) return;
  const auto bad = std::ranges::find_if(all, [](T value) { return !std::isfinite(value); });
  if (bad != all.end()) {
    reject("row ", row, " of the ", name, " holds ", std::isnan(*bad) ? "NaN" : "infinity",
           " in column ", bad - all.begin());
  }
  reject("row ", row, " of the ", name, " has a length outside ", 1 / kLongest<T>, " to ",
         kLongest<T>, "; rescale the ", name);
}

// Calls stored(first, count) for each run of stored atoms, and identity(i) for each other one.
template <class Stored, class Identity>
void split(AtomSpan atoms, const Atoms& all, Stored stored, Identity identity) {
  Index first = 0;
  for (Index i = 0; all.size() > all.n_stored() && i < std::ssize(atoms); ++i) {
    if (!all.is_identity(atoms[i])) continue;
    if (i > first) stored(first, i - first);
    identity(i);
    first = i + 1;
  }
  stored(first, std::ssize(atoms) - first);
}

}  // namespace

std::vector<double> checked_norms(const RealMatrix& matrix, const char* name,
                                  const Execution& execution) {
  std::vector<double> norms(rows(matrix));
  const auto fill = [&](auto view) {
    const Index step = divide_up(kValuesPerTask, view.cols);
    parallel_ranges(execution, view.rows, step, [&](Index begin, Index end, const Worker&) {
      for (Index i = begin; i < end; ++i) {
        norms[i] = std::sqrt(squared_norm(view.row(i), view.cols));
      }
    });
    for (Index i = 0; i < view.rows; ++i) check_row(view.row(i), view.cols, norms[i], i, name);
  };
  std::visit(fill, matrix);
  return norms;
}

Atoms::Atoms(const RealMatrix& stored, double identity, const Execution& execution)
    : stored_(stored), n_stored_(rows(stored)), n_features_(cols(stored)) {
  require(n_stored_ > 0 && n_features_ > 0,
          "a dictionary needs at least one atom and one feature, got shape (", n_stored_, ", ",
          n_features_, ")");
  require(identity == 0 || (identity >= 1 / kLongest<float> && identity <= kLongest<float>),
          "identity must be a positive weight, got ", identity);
  constexpr Index kMostAtoms = std::numeric_limits<AtomId>::max() / 2;
  const Index total = n_stored_ + (identity > 0 ? n_features_ : 0);
  require(total <= kMostAtoms, "a dictionary holds at most ", kMostAtoms, " atoms, got ", total);

  norms_ = checked_norms(stored_, "atoms", execution);
  norms_.resize(total, identity);
  max_norm_ = std::ranges::max(norms_);
  if (max_norm_ == 0) max_norm_ = 1;
  relative_norms_.resize(total + kPadding);
  inverse_norms_.resize(total);
  for (Index i = 0; i < total; ++i) {
    inverse_norms_[i] = norms_[i] > 0 ? 1 / norms_[i] : 0;
    relative_norms_[i] = static_cast<float>(relative_norm(i));
    if (norms_[i] > 0) min_relative_norm_ = std::min(min_relative_norm_, relative_norm(i));
  }
}

template <class E>
void Atoms::read(Index atom, E* row) const {
  if (is_identity(atom)) {
    std::fill_n(row, Panels<E>::depth(n_features_), E{0});
    row[atom - n_stored_] = 1;
    return;
  }
  std::visit(
      [&](auto view) { Panels<E>::convert(view.row(atom), n_features_, inverse_norm(atom), row); },
      stored_);
}

template void Atoms::read(Index, float*) const;
template void Atoms::read(Index, double*) const;
template void Atoms::read(Index, PackedInt16*) const;

// out[i * stride + j] = atom i . vector j, for the first `count` of Width converted rows.
template <int Width, class T>
void Atoms::project(AtomSpan atoms, const T* vectors, Index count, double* out,
                    Index stride) const {
  const Index depth = Panels<T>::depth(n_features_);
  const auto run = [&](auto view) {
    split(
        atoms, *this,
        [&](Index first, Index length) {
          dot_rows<Width>(
              vectors, depth, n_features_, length,
              [&](Index i) { return view.row(atoms[first + i]); },
              [&](Index i, Index j, T dot) {
                if (j < count) out[(first + i) * stride + j] = dot * inverse_norm(atoms[first + i]);
              });
        },
        [&](Index i) {
          for (Index j = 0; j < count; ++j) {
            out[i * stride + j] = vectors[j * depth + atoms[i] - n_stored_];
          }
        });
  };
  if constexpr (std::is_same_v<T, float>) {
    run(std::get<MatrixView<const float>>(stored_));
  } else {
    std::visit(run, stored_);
  }
}

void Atoms::prefetch(Index atom) const {
  if (is_identity(atom)) return;
  // The hardware takes over on a long row.
  const Index count = std::min<Index>(n_features_, 512);
  std::visit([&](auto view) { simd::prefetch(view.row(atom), count); }, stored_);
}

void Atoms::correlate(AtomSpan atoms, const Vector& vector, double* out) const {
  project<1>(atoms, vector.data(), 1, out, 1);
}

void Atoms::add(AtomSpan atoms, const double* weights, double scale, Vector& vector) const {
  const auto run = [&](auto view) {
    split(
        atoms, *this,
        [&](Index first, Index length) {
          add_rows(
              vector.data(), vector.data(), n_features_, length,
              [&](Index i) { return view.row(atoms[first + i]); },
              [&](Index i) { return scale * weights[first + i] * inverse_norm(atoms[first + i]); });
        },
        [&](Index i) { vector[atoms[i] - n_stored_] += scale * weights[i]; });
  };
  std::visit(run, stored_);
}

void Atoms::overlaps(AtomSpan rows, AtomSpan columns, bool precise, const std::uint8_t* mask,
                     double* out, Index stride, Buffer<double>& scratch) const {
  constexpr int kWidth = 4;
  const auto run = [&]<class T>(T* vectors) {
    const Index depth = Panels<T>::depth(n_features_);
    if (columns.size() == 1) {
      read(columns[0], vectors);
      apply_mask(mask, vectors, n_features_);
      project<1>(rows, vectors, 1, out, stride);
      return;
    }
    for (Index first = 0; first < std::ssize(columns); first += kWidth) {
      const Index count = std::min<Index>(kWidth, std::ssize(columns) - first);
      for (Index j = 0; j < kWidth; ++j) {
        read(columns[first + std::min(j, count - 1)], vectors + j * depth);
        apply_mask(mask, vectors + j * depth, n_features_);
      }
      for (const AtomId next : columns.subspan(first + count) | std::views::take(kWidth)) {
        prefetch(next);
      }
      project<kWidth>(rows, vectors, count, out + first, stride);
    }
  };
  if (rows.empty()) return;
  double* memory = scratch.reserve(kWidth * round_up(n_features_, kPadding));
  if (is_float() && !precise) {
    run(reinterpret_cast<float*>(memory));
  } else {
    run(memory);
  }
}

}  // namespace sparsight
