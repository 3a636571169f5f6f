#include "dictionary/sweep.hpp"

namespace sparsight {
namespace {

constexpr Index kPieceBytes = Index{384} << 10;
constexpr Index kMostAtomsInPiece = 1024;
// Vectors whose products with one piece are held at once.
constexpr Index kStreamedVectors = 48;

// Packs the atoms from `first` into one panel, with zeros past the last atom.
template <class E>
void pack_panel(const Atoms& atoms, Index first, Buffer<E>& scratch, E* panel) {
  Panels<E>::pack(
      atoms.n_stored() - first, Panels<E>::depth(atoms.n_features()),
      [&](Index i, E* row) { atoms.read(first + i, row); }, scratch, panel);
}

}  // namespace

template <class E>
Buffer<E> pack_atoms(const Atoms& atoms, const Execution& execution) {
  constexpr Index kWidth = Panels<E>::kWidth;
  const Index panel_size = kWidth * Panels<E>::depth(atoms.n_features());
  const Index n_panels = divide_up(atoms.n_stored(), kWidth);
  const Index step = divide_up(kValuesPerTask, panel_size);
  Buffer<E> packed(n_panels * panel_size);
  std::vector<Buffer<E>> scratch(team_size(execution, divide_up(n_panels, step)));
  parallel_ranges(execution, n_panels, step, [&](Index begin, Index end, const Worker& worker) {
    for (Index p = begin; p < end; ++p) {
      pack_panel(atoms, p * kWidth, scratch[worker.index()], packed.data() + p * panel_size);
    }
  });
  return packed;
}

template <class E>
Sweep<E>::Sweep(const Atoms& atoms, const E* packed, Index max_vectors, const Execution& execution)
    : atoms_(atoms),
      packed_(packed),
      execution_(execution),
      depth_(Panels<E>::depth(atoms.n_features())),
      stride_(round_up(atoms.n_stored(), Panels<E>::kWidth)),
      piece_(round_up(
          std::clamp<Index>(kPieceBytes / (depth_ * Index{sizeof(E)}), 256, kMostAtomsInPiece),
          Panels<E>::kWidth)),
      vectors_(max_vectors * depth_) {
  piece_ = std::min(piece_, stride_);
  const Index n_threads = team_size(execution, stride_ * depth_ / kValuesPerTask);
  execution_.n_threads = static_cast<int>(n_threads);
  scratch_.resize(n_threads);
}

template <class E>
void Sweep<E>::set(Index index, const Vector& values, double scale) {
  Panels<E>::convert(values.data(), values.size(), scale, vector(index));
}

template <class E>
const E* Sweep<E>::panels(Index first, Index count, Scratch& scratch) const {
  if (packed_ != nullptr) return packed_ + first * depth_;
  E* panels = scratch.panels.reserve(piece_ * depth_);
  for (Index i = 0; i < count; i += Panels<E>::kWidth) {
    pack_panel(atoms_, first + i, scratch.rows, panels + i * depth_);
  }
  const Index n_squared = squared_ ? round_up(count, Panels<E>::kWidth) * depth_ : 0;
  for (Index at = 0; at < n_squared; ++at) panels[at] *= panels[at];
  return panels;
}

template <class E>
void Sweep<E>::stream(Index n_vectors, const Worker& worker, const Consumer& consume) {
  const bool shared = execution_.n_threads > 1;
  if (shared) run(n_vectors, worker);
  // Rows a power of two apart would share cache sets.
  const Index stride = piece_ + kPadding;
  Result* some =
      shared ? nullptr : products_.reserve(std::min(n_vectors, kStreamedVectors) * stride);
  for (Index first = 0; first < atoms_.n_stored(); first += piece_) {
    const Index count = std::min(piece_, atoms_.n_stored() - first);
    if (shared) {
      for (Index i = 0; i < n_vectors; ++i) consume(i, first, count, products(i) + first);
      continue;
    }
    worker.checkpoint();
    const E* piece = panels(first, count, scratch_[0]);
    for (Index start = 0; start < n_vectors; start += kStreamedVectors) {
      const Index n = std::min(kStreamedVectors, n_vectors - start);
      Panels<E>::multiply(vectors_.data() + start * depth_, n, piece,
                          divide_up(count, Panels<E>::kWidth), atoms_.n_features(), some, stride);
      for (Index i = 0; i < n; ++i) consume(start + i, first, count, some + i * stride);
    }
  }
}

template <class E>
void Sweep<E>::run(Index n_vectors, const Worker& worker) {
  Result* products = products_.reserve(n_vectors * stride_);
  const Index n_shares = execution_.n_threads;
  const Index share = round_up(divide_up(atoms_.n_stored(), n_shares), Panels<E>::kWidth);
  parallel_for(execution_, n_shares, [&](Index task, const Worker& inner) {
    const Index end = std::min((task + 1) * share, atoms_.n_stored());
    for (Index first = task * share; first < end; first += piece_) {
      (n_shares > 1 ? inner : worker).checkpoint();
      const Index count = std::min(piece_, end - first);
      Panels<E>::multiply(vectors_.data(), n_vectors, panels(first, count, scratch_[inner.index()]),
                          divide_up(count, Panels<E>::kWidth), atoms_.n_features(),
                          products + first, stride_);
    }
  });
}

template Buffer<float> pack_atoms(const Atoms&, const Execution&);
template Buffer<double> pack_atoms(const Atoms&, const Execution&);
template Buffer<PackedInt16> pack_atoms(const Atoms&, const Execution&);
template class Sweep<float>;
template class Sweep<double>;
template class Sweep<PackedInt16>;

}  // namespace sparsight
