#include <doctest/doctest.h>

#include <optional>
#include <vector>

#include "coding_problem.hpp"
#include "sparsight/omp.hpp"

using namespace sparsight;
using Shape = CodingProblem::Shape;

namespace {

void check_codes(const CodingProblem& problem, const Codes& codes, const OmpOptions& options,
                 double rounding) {
  for (Index i = 0; i < std::ssize(codes.status); ++i) {
    const auto fit = problem.fit(codes, i);
    REQUIRE(codes.status[i] == Status::kConverged);
    const Index size = codes.offsets[i + 1] - codes.offsets[i];
    REQUIRE(size <= options.n_nonzero.value_or(size));
    if (size != options.n_nonzero) {
      REQUIRE(fit.residual_norm <= options.max_error.value_or(rounding));
    }
    for (Index at = codes.offsets[i]; at < codes.offsets[i + 1]; ++at) {
      REQUIRE(std::abs(fit.correlations[codes.atoms[at]]) < rounding);
    }
  }
}

}  // namespace

TEST_CASE("OMP stops at a limit, with a residual orthogonal to its atoms") {
  for (const Shape& shape : std::vector<Shape>{{1, 1},
                                               {3, 2, 1},
                                               {17, 7, 5},
                                               {5, 530},
                                               {1301, 37, 4, true},
                                               {5501, 65, 1},
                                               {1, 1, 1, false, 1},
                                               {9, 21, 1, true, 0.5},
                                               {35, 131, 3, false, 2}}) {
    const CodingProblem problem(shape);
    for (const bool single : {false, true}) {
      for (const DictionaryOptions& storage : storages(shape)) {
        const Dictionary dictionary = problem.dictionary(single, storage);
        for (const Selection selection : {Selection::kCorrelation, Selection::kResidual}) {
          INFO(shape.n_atoms, " x ", shape.n_features, ", float ", single, ", gram ",
               storage.gram == true, ", selection ", selection);
          for (const OmpOptions& options :
               std::vector<OmpOptions>{{3, std::nullopt, selection},
                                       {12, std::nullopt, selection},
                                       {std::nullopt, 0.5, selection}}) {
            check_codes(problem, omp(dictionary, problem.batch(single), options), options,
                        single ? 1e-3 : 1e-10);
          }
        }
      }
    }
  }
}

TEST_CASE("OMP tells apart atoms that their Gram matrix cannot") {
  const std::vector<double> atoms{1, 0, 1, 1e-9};
  const std::vector<double> signal{1, 1};
  const Codes codes = omp(Dictionary(input(atoms, 2), {.gram = true}), {input(signal, 2)}, {2});
  REQUIRE(codes.coef.size() == 2);
  CHECK(codes.coef[1] == doctest::Approx(1e9));
}
