#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "sparsight/patches.hpp"

using namespace sparsight;

TEST_CASE("uncorrelated channels have the logarithms of their variances on the diagonal") {
  // Four pixels of two channels, with variances 1 and 9.
  const std::vector<float> image{1, 3, -1, 3, 1, -3, -1, -3};
  std::array<float, 3> out{};
  patch_log_covariances({image.data(), 1, 8}, {{2, 2}, 2, 1, 1}, 0.5, {out.data(), 1, 3});
  CHECK(out[0] == doctest::Approx(std::log(1.5)));
  CHECK(out[1] == doctest::Approx(0));
  CHECK(out[2] == doctest::Approx(std::log(9.5)));
  CHECK_THROWS_AS(
      patch_log_covariances({image.data(), 1, 8}, {{2, 2}, 2, 3, 1}, 0.5, {out.data(), 1, 3}),
      std::invalid_argument);
}

TEST_CASE("each sign of a filter's response is pooled in its own cell") {
  const std::vector<float> image{3, -3, 0};
  const std::array<float, 1> one{1};
  const std::array<float, 1> zero{0};
  const PatchCoder coder{{one.data(), 1, 1}, zero, zero, false, true, 16, 0.1F};
  const std::array<float, 3> weights{1, 2, 1};
  const std::array<Index, 2> rows{0, 1};
  const std::array<Index, 3> columns{0, 1, 3};
  std::array<float, 4> out{};
  pooled_patch_codes({image.data(), 1, 3}, {{1, 3}, 1, 1, 1}, coder, weights, {rows, columns},
                     {out.data(), 1, 4});
  // A response is 3 / sqrt(9 + 16), less the threshold.
  CHECK(out[0] == doctest::Approx(0.5));
  CHECK(out[1] == 0);
  CHECK(out[2] == 0);
  CHECK(out[3] == doctest::Approx(1));
}
