// How a pursuit ranks atoms from running values of type T.
#pragma once

#include <limits>

#include "linalg/simd.hpp"

namespace sparsight {

// Below these, the running values are mostly rounding.
template <class T>
inline constexpr T kLeastRoom = 16 * std::numeric_limits<T>::epsilon();
template <class T>
inline constexpr T kLeastScore =
    std::numeric_limits<T>::epsilon() * std::numeric_limits<T>::epsilon() / 4096;

// By residual, `room` is the squared distance from the span, and the score is the fall of the
// squared residual. By correlation, it is the inverse of the atom's squared norm.
template <class T>
simd::Vec<T> pursuit_score(simd::Vec<T> squared_correlations, simd::Vec<T> room, bool by_residual) {
  if (!by_residual) return squared_correlations * room;
  return room > kLeastRoom<T> ? squared_correlations / room : simd::Vec<T>{};
}

}  // namespace sparsight
