// The ridge, weights, masks, groups and sets, checked by their optimality conditions.
#include <doctest/doctest.h>

#include <map>
#include <vector>

#include "coding_problem.hpp"
#include "sparsight/group_lasso.hpp"
#include "sparsight/lasso.hpp"
#include "sparsight/omp.hpp"

using namespace sparsight;
using Shape = CodingProblem::Shape;

namespace {

std::vector<double> dense_code(const Codes& codes, Index signal, Index n_atoms) {
  std::vector<double> coef(n_atoms);
  for (Index at = codes.offsets[signal]; at < codes.offsets[signal + 1]; ++at)
    coef[codes.atoms[at]] = codes.coef[at];
  return coef;
}

// Calls check(problem, dictionary, batch, observed, rounding) for each shape, precision and
// storage, with and without a mask.
template <class Check>
void for_each_way(Check check) {
  for (const Shape& shape : std::vector<Shape>{
           {1, 1}, {17, 7, 3}, {5, 130}, {203, 37, 3, true}, {601, 19}, {9, 21, 1, true, 0.5}}) {
    const CodingProblem problem(shape);
    for (const bool single : {false, true}) {
      for (const DictionaryOptions& storage : storages(shape)) {
        for (const Index n_masked : {Index{0}, shape.n_features}) {
          INFO(shape.n_atoms, " x ", shape.n_features, ", float ", single, ", gram ",
               storage.gram == true, ", masked ", n_masked);
          std::vector<std::uint8_t> observed(n_masked);
          for (Index j = 0; j < n_masked; ++j) observed[j] = j % 4 != 1;
          Batch batch = problem.batch(single);
          batch.mask = {observed.data(), 1, n_masked};
          check(problem, problem.dictionary(single, storage), batch, observed,
                single ? 1e-3 : 1e-8);
        }
      }
    }
  }
}

}  // namespace

TEST_CASE("a weighted elastic net meets its optimality conditions, from any start") {
  for_each_way([](const auto& problem, const Dictionary& dictionary, const Batch& batch,
                  const auto& observed, double rounding) {
    const Index n = dictionary.n_atoms();
    const Index n_signals = rows(batch.signals);
    std::vector<double> weights(n_signals * n);
    for (Index i = 0; i < std::ssize(weights); ++i) weights[i] = i % 50 == 2 ? 0 : 0.5 + i % 3;
    std::vector<double> penalties(n_signals);
    std::iota(penalties.begin(), penalties.end(), 0.5);
    Codes earlier;
    for (const double ridge : {0.0, 0.7}) {
      const LassoOptions options{.ridge = ridge,
                                 .weights = input(weights, n),
                                 .initial = {{earlier.offsets, earlier.atoms}, earlier.coef}};
      earlier = lasso(dictionary, batch, penalties, options);
      for (Index i = 0; i < n_signals; ++i) {
        REQUIRE(earlier.status[i] == Status::kConverged);
        const auto fit = problem.fit(earlier, i, observed);
        const auto coef = dense_code(earlier, i, n);
        for (Index j = 0; j < n; ++j) {
          const double bound = penalties[i] * weights[i * n + j];
          const double correlation = fit.correlations[j] - ridge * coef[j];
          if (problem.is_allowed(j)) REQUIRE(std::abs(correlation) <= bound + rounding);
          if (coef[j] != 0)
            REQUIRE(std::abs(correlation - std::copysign(bound, coef[j])) < rounding);
        }
      }
    }
  });
}

TEST_CASE("the group lasso meets its optimality conditions") {
  for_each_way([](const auto& problem, const Dictionary& dictionary, const Batch& batch,
                  const auto& observed, double rounding) {
    const Index n = dictionary.n_atoms();
    for (const auto& [size, penalty] : {std::pair(3, 2.0), std::pair(40, 0.3)}) {
      std::vector<std::int64_t> groups(n);
      for (Index j = 0; j < n; ++j) groups[j] = -j / size;
      const Codes codes = group_lasso(dictionary, batch, groups, penalty);
      for (Index i = 0; i < rows(batch.signals); ++i) {
        REQUIRE(codes.status[i] == Status::kConverged);
        const auto fit = problem.fit(codes, i, observed);
        const auto coef = dense_code(codes, i, n);
        std::map<std::int64_t, double> squared_coef;
        std::map<std::int64_t, double> squared_correlations;
        for (Index j = 0; j < n; ++j) {
          squared_coef[groups[j]] += coef[j] * coef[j];
          if (problem.is_allowed(j))
            squared_correlations[groups[j]] += std::pow(fit.correlations[j], 2);
        }
        for (Index j = 0; j < n; ++j) {
          REQUIRE(std::sqrt(squared_correlations[groups[j]]) <= penalty + rounding);
          if (coef[j] == 0) continue;
          REQUIRE(std::abs(fit.correlations[j] -
                           penalty * coef[j] / std::sqrt(squared_coef[groups[j]])) < rounding);
        }
      }
    }
  });
}

TEST_CASE("positive and simultaneous OMP leave residuals orthogonal to their atoms") {
  for_each_way([](const auto& problem, const Dictionary& dictionary, const Batch& batch,
                  const auto& observed, double rounding) {
    const Index n_signals = rows(batch.signals);
    for (const Selection selection : {Selection::kCorrelation, Selection::kResidual}) {
      const bool positive = !observed.empty();
      const OmpOptions options{6, std::nullopt, selection, positive};
      const std::vector<std::int64_t> sets(n_signals);
      const Codes codes = positive ? omp(dictionary, batch, options)
                                   : simultaneous_omp(dictionary, batch, sets, options);
      std::map<AtomId, int> used;
      for (Index i = 0; i < n_signals; ++i) {
        REQUIRE(codes.status[i] == Status::kConverged);
        REQUIRE(codes.offsets[i + 1] > codes.offsets[i]);
        const auto fit = problem.fit(codes, i, observed);
        for (Index at = codes.offsets[i]; at < codes.offsets[i + 1]; ++at) {
          ++used[codes.atoms[at]];
          REQUIRE(std::abs(fit.correlations[codes.atoms[at]]) < rounding);
          if (positive && problem.is_stored(codes.atoms[at])) REQUIRE(codes.coef[at] > 0);
        }
      }
      if (!positive) REQUIRE(used.size() <= 6);
    }
  });
}

TEST_CASE("OMP in 16 bits finds the atoms that a signal is made of") {
  const CodingProblem problem({1301, 211, 256});
  for (const Index n_nonzero : {12, 40}) {
    const Codes codes =
        omp(problem.dictionary(true, {.gram = true}), problem.batch(true), {n_nonzero});
    for (Index i = 0; i < 5; ++i) REQUIRE(problem.fit(codes, i).residual_norm < 1e-3);
  }
}
