// Products in 16 bits, which run twice as fast as float's and are good to about four digits.
#pragma once

#include <cstdint>

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "linalg/simd.hpp"

namespace sparsight {

// Two neighbouring entries of a unit vector, as 16-bit fractions of kFullScale.
using PackedInt16 = std::int32_t;
inline constexpr float kFullScale = 32767;

}  // namespace sparsight

namespace sparsight::simd {

// In each lane, the dot product of a's pair with b's.
inline Vec<std::int32_t> multiply_pairs(Vec<PackedInt16> a, Vec<PackedInt16> b) {
  using Result = Vec<std::int32_t>;
#if defined(__AVX512F__)
  return Result(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Result(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__SSE2__)
  return Result(_mm_madd_epi16(__m128i(a), __m128i(b)));
#elif defined(__aarch64__)
  const auto left = int16x8_t(a);
  const auto right = int16x8_t(b);
  return Result(
      vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)), vmull_high_s16(left, right)));
#else
  return (a >> 16) * (b >> 16) + ((a << 16) >> 16) * ((b << 16) >> 16);
#endif
}

// Most but not all AVX-512 processors can add multiply_pairs(a, b) to a sum in one instruction. The
// result is the same, so it needs no build of its own.
inline bool has_fused_pairs() {
#if defined(__AVX512F__)
  return __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

template <bool Fused>
void add_pairs(Vec<std::int32_t>& sum, Vec<PackedInt16> a, Vec<PackedInt16> b) {
#if defined(__AVX512F__)
  if constexpr (Fused) {
    Vec<std::int32_t> total = sum;
    asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
    sum = total;
    return;
  }
#endif
  sum += multiply_pairs(a, b);
}

}  // namespace sparsight::simd
