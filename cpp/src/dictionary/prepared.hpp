#pragma once

#include <tuple>

#include "base/checks.hpp"
#include "base/lazy.hpp"
#include "dictionary/atoms.hpp"
#include "dictionary/gram.hpp"
#include "dictionary/spectrum.hpp"
#include "dictionary/sweep.hpp"
#include "sparsight/dictionary.hpp"

namespace sparsight {

// What a Dictionary holds: the atoms, and each derived form from the first call that needs it.
class Prepared {
 public:
  Prepared(const RealMatrix& stored, const DictionaryOptions& options, const Execution& execution);

  [[nodiscard]] const Atoms& atoms() const { return atoms_; }

  // The atoms as panels, or null if they exceed the cache.
  template <class E>
  [[nodiscard]] const E* packed(const Execution& execution) const {
    if (packed_bytes<E>() > options_.cache_bytes) return nullptr;
    return std::get<Lazy<Buffer<E>>>(cache_)
        .get([&] { return pack_atoms<E>(atoms_, execution); })
        .data();
  }

  // The Gram matrix, or null if the call is better off without: `saving` is what it would save
  // each signal, counted in multiply-adds of a matrix product. The answer depends on the call
  // alone, not on what is cached, so that the same call always gives the same result.
  template <class T>
  [[nodiscard]] const Gram<T>* gram(Index n_signals, double saving,
                                    const Execution& execution) const {
    // Mapping and mirroring one entry takes as long as this many multiply-adds.
    constexpr double kEntryCost = 100;
    const auto n = static_cast<double>(atoms_.size());
    const double cost = options_.reused ? 0 : n * n * (atoms_.n_features() / 2.0 + kEntryCost);
    const double bytes = n * n * sizeof(T) + packed_bytes<T>();
    const bool fits = bytes <= options_.cache_bytes;
    require(fits || options_.gram != true, "the Gram matrix of ", atoms_.size(), " atoms needs ",
            bytes, " bytes but cache_bytes is ", options_.cache_bytes,
            "; raise it or leave gram unset");
    const bool pays = fits && options_.identity == 0 && n_signals * saving > cost;
    if (!options_.gram.value_or(pays)) return nullptr;
    return &std::get<Lazy<Gram<T>>>(cache_).get(
        [&] { return Gram<T>(atoms_, packed<T>(execution), execution); });
  }

  template <class T>
  [[nodiscard]] const Spectrum<T>& spectrum(const Execution& execution) const {
    return std::get<Lazy<Spectrum<T>>>(cache_).get([&] { return Spectrum<T>(atoms_, execution); });
  }

 private:
  template <class E>
  [[nodiscard]] Index packed_bytes() const {
    return round_up(atoms_.n_stored(), Panels<E>::kWidth) * Panels<E>::depth(atoms_.n_features()) *
           Index{sizeof(E)};
  }

  Atoms atoms_;
  DictionaryOptions options_;
  std::tuple<Lazy<Buffer<PackedInt16>>, Lazy<Buffer<float>>, Lazy<Buffer<double>>,
             Lazy<Gram<float>>, Lazy<Gram<double>>, Lazy<Spectrum<float>>, Lazy<Spectrum<double>>>
      cache_;
};

}  // namespace sparsight
