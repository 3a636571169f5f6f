#pragma once

#include <functional>

#include "base/parallel.hpp"
#include "dictionary/atoms.hpp"
#include "linalg/panels.hpp"

namespace sparsight {

// All stored atoms as panels.
template <class E>
Buffer<E> pack_atoms(const Atoms& atoms, const Execution& execution);

// One thread's workspace for multiplying a block of unit vectors with every stored atom. Without
// packed atoms it packs a few at a time, so it needs no memory in proportion to the dictionary.
template <class E>
class Sweep {
 public:
  using Result = typename Panels<E>::Result;
  // Receives one vector's products with the atoms from `first`, padded with zeros, as scratch.
  using Consumer = std::function<void(Index vector, Index first, Index count, Result* products)>;

  // With several threads, a sweep divides the atoms among them. That changes no result.
  Sweep(const Atoms& atoms, const E* packed, Index max_vectors, const Execution& execution);

  // Makes the products those with the atoms' squared entries. The sweep must have no packed atoms.
  void square_atoms() { squared_ = true; }

  // Where a converted vector goes.
  [[nodiscard]] E* vector(Index index) { return vectors_.data() + index * depth_; }
  // Makes scale * values, which has length at most 1, the vector of that index.
  void set(Index index, const Vector& values, double scale = 1);

  // Hands over each vector's products in pieces, in the atoms' order.
  void stream(Index n_vectors, const Worker& worker, const Consumer& consume);

  // Computes whole rows of products, for products().
  void run(Index n_vectors, const Worker& worker);
  [[nodiscard]] Result* products(Index vector) { return products_.data() + vector * stride_; }

 private:
  struct Scratch {
    Buffer<E> panels;
    Buffer<E> rows;
  };

  // The panels of `count` atoms from `first`.
  const E* panels(Index first, Index count, Scratch& scratch) const;

  const Atoms& atoms_;
  const E* packed_;
  bool squared_ = false;
  Execution execution_;
  Index depth_;
  Index stride_;
  Index piece_;  // atoms whose panels fit the cache
  Buffer<E> vectors_;
  std::vector<Scratch> scratch_;
  Buffer<Result> products_;
};

}  // namespace sparsight
