#include <doctest/doctest.h>

#include <vector>

#include "inputs.hpp"
#include "sparsight/learning.hpp"

using namespace sparsight;

TEST_CASE_TEMPLATE("an atom that one signal alone uses becomes that signal", T, float, double) {
  for (const auto& [n, m] : {std::pair<Index, Index>(2, 1), std::pair<Index, Index>(103, 37)}) {
    // The last atom is not used.
    const std::vector<T> signals = noise<T>((n - 1) * m, 1, 64, 1.0 / 64);
    std::vector<std::int64_t> offsets(n);
    std::vector<AtomId> support(n - 1);
    std::iota(offsets.begin(), offsets.end(), 0);
    std::iota(support.begin(), support.end(), 0);
    const std::vector<double> coef(n - 1, -2);
    std::vector<T> atoms(n * m, 7);
    std::vector<T> code_products(n * n);
    std::vector<T> signal_products(n * m);
    const CodeStatistics<T> statistics{{code_products.data(), n, n},
                                       {signal_products.data(), n, m}};
    add_statistics(statistics, {signals.data(), n - 1, m}, {{offsets, support}, coef}, 0.5);
    update_atoms<T>({atoms.data(), n, m}, statistics, false);

    for (Index j = 0; j < n - 1; ++j) {
      const T* signal = &signals[j * m];
      const double norm = std::sqrt(std::inner_product(signal, signal + m, signal, 0.0));
      for (Index at = 0; at < m; ++at)
        REQUIRE(atoms[j * m + at] == doctest::Approx(-signal[at] / norm));
    }
    CHECK(atoms.back() == 7);
  }
}
