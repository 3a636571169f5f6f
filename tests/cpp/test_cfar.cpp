#include <doctest/doctest.h>

#include <array>
#include <limits>
#include <stdexcept>
#include <vector>

#include "sparsight/cfar.hpp"

using namespace sparsight;

TEST_CASE("a block on a flat ground is one peak, whose box at half height is the block") {
  constexpr Index kSide = 64;
  std::vector<float> image(kSide * kSide, 5);
  for (Index i = 20; i < 28; ++i) {
    for (Index j = 30; j < 42; ++j) image[i * kSide + j] = 9;
  }
  for (Index j = 0; j < 12 * kSide; ++j) image[j] = std::numeric_limits<float>::quiet_NaN();
  const std::array<float, 1> half{0.5F};
  const auto peaks = cfar_peaks({image.data(), kSide, kSide},
                                {.cell = 2, .levels = half, .top = 100, .left = 1000});
  REQUIRE(peaks.size() == 1);
  CHECK(peaks[0].contrast == doctest::Approx(100));
  CHECK(peaks[0].top == doctest::Approx(9));
  CHECK(peaks[0].boxes[0].left == doctest::Approx(1030));
  CHECK(peaks[0].boxes[0].top == doctest::Approx(120));
  CHECK(peaks[0].boxes[0].right == doctest::Approx(1042));
  CHECK(peaks[0].boxes[0].bottom == doctest::Approx(128));
}

TEST_CASE("an image smaller than a cell has no peaks, and a cell must be positive") {
  const std::array<float, 4> image{1, 2, 3, 4};
  CHECK(cfar_peaks({image.data(), 2, 2}, {.cell = 3, .levels = {}}).empty());
  CHECK_THROWS_AS((void)cfar_peaks({image.data(), 2, 2}, {.cell = 0, .levels = {}}),
                  std::invalid_argument);
}
