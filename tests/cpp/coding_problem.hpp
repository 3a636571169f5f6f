// A sparse coding problem, and what its codes mean by the definitions.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <vector>

#include "inputs.hpp"
#include "sparsight/codes.hpp"
#include "sparsight/dictionary.hpp"

namespace sparsight {

// Every value is exact in float, so both precisions hold the same problem.
class CodingProblem {
 public:
  struct Shape {
    Index n_atoms;
    Index n_features;
    Index n_signals = 2;
    bool masked = false;  // no signal may use the odd atoms
    double identity = 0;
  };

  // Signals are positive sums of even atoms, so that any error bound can be met under any option.
  explicit CodingProblem(const Shape& shape)
      : shape_(shape),
        atoms_(noise<double>(shape.n_atoms * shape.n_features, -60, 64, 1.0 / 64)),
        signals_(shape.n_signals * shape.n_features) {
    const Index m = shape.n_features;
    for (Index i = 0; i < shape.n_signals; ++i) {
      for (Index term = 1; term <= 4; ++term) {
        const Index atom = (7 * i + 11 * term * term) % shape.n_atoms / 2 * 2;
        for (Index j = 0; j < m; ++j) signals_[i * m + j] += term * atoms_[atom * m + j];
      }
      for (Index j = i; shape.identity > 0 && j < m; j += 9) signals_[i * m + j] += j % 5 - 2.5;
      for (AtomId atom = 1; atom < shape.n_atoms; atom += 2) excluded_.push_back(atom);
      offsets_.push_back(std::ssize(excluded_));
    }
    float_atoms_.assign(atoms_.begin(), atoms_.end());
    float_signals_.assign(signals_.begin(), signals_.end());
  }

  [[nodiscard]] Dictionary dictionary(bool single, DictionaryOptions options = {}) const {
    options.identity = shape_.identity;
    return Dictionary(matrix(single, float_atoms_, atoms_), options);
  }

  [[nodiscard]] Batch batch(bool single) const {
    return {matrix(single, float_signals_, signals_),
            shape_.masked ? AtomLists{offsets_, excluded_} : AtomLists{}};
  }

  [[nodiscard]] bool is_stored(Index atom) const { return atom < shape_.n_atoms; }
  [[nodiscard]] bool is_allowed(Index atom) const {
    return !(shape_.masked && is_stored(atom) && atom % 2 == 1);
  }

  struct Fit {
    double l1_norm = 0;
    double residual_norm = 0;
    double along_signal = 0;           // the residual's product with the signal
    std::vector<double> correlations;  // and with each atom
  };

  // Checks on the way that the code keeps to the exclusions. `observed` is a mask for all signals.
  [[nodiscard]] Fit fit(const Codes& codes, Index signal,
                        std::span<const std::uint8_t> observed = {}) const {
    const Index m = shape_.n_features;
    const double* y = &signals_[signal * m];
    std::vector<double> residual(y, y + m);
    Fit fit;
    for (Index at = codes.offsets[signal]; at < codes.offsets[signal + 1]; ++at) {
      const Index atom = codes.atoms[at];
      REQUIRE(is_allowed(atom));
      fit.l1_norm += std::abs(codes.coef[at]);
      if (is_stored(atom)) {
        for (Index j = 0; j < m; ++j) residual[j] -= codes.coef[at] * atoms_[atom * m + j];
      } else {
        residual[atom - shape_.n_atoms] -= codes.coef[at] * shape_.identity;
      }
    }
    for (std::size_t j = 0; j < observed.size(); ++j) residual[j] *= observed[j];
    const auto along = [&](const double* row) {
      return std::inner_product(row, row + m, residual.data(), 0.0);
    };
    fit.residual_norm = std::sqrt(along(residual.data()));
    fit.along_signal = along(y);
    for (Index i = 0; i < shape_.n_atoms; ++i) fit.correlations.push_back(along(&atoms_[i * m]));
    for (Index j = 0; shape_.identity > 0 && j < m; ++j) {
      fit.correlations.push_back(shape_.identity * residual[j]);
    }
    return fit;
  }

 private:
  [[nodiscard]] RealMatrix matrix(bool single, const std::vector<float>& floats,
                                  const std::vector<double>& doubles) const {
    if (single) return input(floats, shape_.n_features);
    return input(doubles, shape_.n_features);
  }

  Shape shape_;
  std::vector<double> atoms_;
  std::vector<double> signals_;
  std::vector<float> float_atoms_;
  std::vector<float> float_signals_;
  std::vector<std::int64_t> offsets_{0};
  std::vector<AtomId> excluded_;
};

// The ways in which a solver can read the atoms: through a Gram matrix, packed, or where they lie.
inline std::vector<DictionaryOptions> storages(const CodingProblem::Shape& shape) {
  std::vector<DictionaryOptions> all{{.gram = false}, {.cache_bytes = 0}};
  if (shape.identity == 0 && shape.n_atoms < 2000) all.push_back({.gram = true});
  return all;
}

}  // namespace sparsight
