#include <doctest/doctest.h>

#include <stdexcept>
#include <vector>

#include "coding_problem.hpp"
#include "sparsight/lasso.hpp"

using namespace sparsight;
using Shape = CodingProblem::Shape;

namespace {

double objective(const CodingProblem::Fit& fit, Form form, double level) {
  if (form == Form::kMaxError) return fit.l1_norm;
  return fit.residual_norm * fit.residual_norm / 2 + level * fit.l1_norm;
}

// The dual problem's value at the residual, once that is scaled to be feasible.
double lower_bound(const CodingProblem& problem, const CodingProblem::Fit& fit,
                   const LassoOptions& options, double level) {
  double peak = 1e-300;
  for (Index atom = 0; atom < std::ssize(fit.correlations); ++atom) {
    const double correlation = fit.correlations[atom];
    const bool one_sided = options.positive && problem.is_stored(atom);
    if (problem.is_allowed(atom))
      peak = std::max(peak, one_sided ? correlation : std::abs(correlation));
  }
  if (options.form == Form::kMaxError) {
    return std::max(0.0, fit.along_signal - level * fit.residual_norm) / peak;
  }
  const double scale = std::min(1.0, level / peak);
  return scale * (fit.along_signal - scale * fit.residual_norm * fit.residual_norm / 2);
}

// Each signal's minimum, proved by duality. An equality is the limit of small bounds.
std::vector<double> minima(const CodingProblem& problem, const LassoOptions& options,
                           double level) {
  level = std::max(level, 2e-6);
  const Codes codes = lasso(problem.dictionary(false), problem.batch(false), level, options);
  std::vector<double> values;
  for (Index i = 0; i < std::ssize(codes.status); ++i) {
    const auto fit = problem.fit(codes, i);
    values.push_back(objective(fit, options.form, level));
    REQUIRE(lower_bound(problem, fit, options, level) ==
            doctest::Approx(values.back()).epsilon(1e-6));
  }
  return values;
}

void check_codes(const CodingProblem& problem, const Codes& codes, const LassoOptions& options,
                 double level, const std::vector<double>& expected) {
  for (Index i = 0; i < std::ssize(expected); ++i) {
    const auto fit = problem.fit(codes, i);
    REQUIRE(codes.status[i] == Status::kConverged);
    REQUIRE(objective(fit, options.form, level) == doctest::Approx(expected[i]).epsilon(1e-3));
    REQUIRE(codes.residual_norm[i] == doctest::Approx(fit.residual_norm).epsilon(1e-5));
    if (options.form == Form::kMaxError) REQUIRE(fit.residual_norm <= std::max(level, 0.02));
  }
  for (Index at = 0; options.positive && at < std::ssize(codes.coef); ++at) {
    REQUIRE((codes.coef[at] > 0 || !problem.is_stored(codes.atoms[at])));
  }
}

// Solves a path in each form, with each sign rule, precision, storage and method.
void check_every_way(const Shape& shape, const std::vector<Method>& methods) {
  const CodingProblem problem(shape);
  for (const Form form : {Form::kPenalty, Form::kMaxError}) {
    const std::vector<double> levels{form == Form::kPenalty ? 0.05 : 0, 1};
    for (const bool positive : {false, true}) {
      const std::vector expected{minima(problem, {form, positive}, levels[0]),
                                 minima(problem, {form, positive}, levels[1])};
      for (const bool single : {false, true}) {
        for (const DictionaryOptions& storage : storages(shape)) {
          const Dictionary dictionary = problem.dictionary(single, storage);
          for (const Method method : methods) {
            // ADMM reads the atoms in one way.
            if (method == Method::kAdmm && storage.gram) continue;
            INFO(shape.n_atoms, " x ", shape.n_features, ", form ", form, ", positive ", positive,
                 ", float ", single, ", gram ", storage.gram == true, ", method ", method);
            const LassoOptions options{form, positive, method};
            const auto path = lasso_path(dictionary, problem.batch(single), levels, options);
            for (const int i : {0, 1}) {
              check_codes(problem, path[i], options, levels[i], expected[i]);
            }
          }
        }
      }
    }
  }
}

}  // namespace

TEST_CASE("every method finds the minimum, at shapes that vectors do not fit") {
  for (const Shape& shape : std::vector<Shape>{{1, 1},
                                               {1, 5, 1},
                                               {3, 2, 5},
                                               {17, 7},
                                               {65, 33},
                                               {5, 530},
                                               {49, 17, 4, true},
                                               {1, 1, 1, false, 1},
                                               {9, 21, 2, true, 0.5}}) {
    check_every_way(shape, {Method::kActiveSet, Method::kHomotopy, Method::kAdmm});
  }
}

TEST_CASE("the exact methods find the minimum over atoms that they scan in pieces") {
  check_every_way({1101, 9, 2, true}, {Method::kActiveSet, Method::kHomotopy});
  // Threads share the scan for a single signal.
  check_every_way({5501, 65, 1}, {Method::kActiveSet});
}

TEST_CASE("a large identity block is eliminated") {
  check_every_way({21, 515, 1, true, 1}, {Method::kActiveSet});
}

TEST_CASE("twins and zero atoms leave the minimum as it is") {
  const std::vector<double> atoms{1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1e-9, 0, 0, 1, 0, -1, 0, 1e-5};
  const std::vector<double> signals{3, 1, 0, 0, 0, 0};
  for (const bool gram : {true, false}) {
    const Dictionary dictionary(input(atoms, 3), {.gram = gram});
    for (const Method method : {Method::kActiveSet, Method::kHomotopy}) {
      const Codes codes = lasso(dictionary, {input(signals, 3)}, 1e-7, {.method = method});
      double l1_norm = 0;
      for (const double coef : codes.coef) l1_norm += std::abs(coef);
      CHECK(l1_norm == doctest::Approx(4));
      CHECK(codes.residual_norm[0] < 1e-6);
      CHECK(codes.offsets[1] == codes.offsets[2]);
    }
  }
}

TEST_CASE("a code that misses its goal says so") {
  const CodingProblem problem({30, 12});
  const std::vector<double> atom{1, 0};
  const std::vector<double> signal{1, 1};
  for (const Method method : {Method::kActiveSet, Method::kHomotopy, Method::kAdmm}) {
    const LassoOptions hasty{.method = method, .max_iter = 1};
    CHECK(lasso(problem.dictionary(false), problem.batch(false), 0.01, hasty).status[0] ==
          Status::kMaxIter);
    const Codes closest = lasso(Dictionary(input(atom, 2)), {input(signal, 2)}, 0.5,
                                {Form::kMaxError, false, method});
    CHECK(closest.status[0] == Status::kInfeasible);
    CHECK(closest.residual_norm[0] == doctest::Approx(1));
  }
}

TEST_CASE("no signals give no codes, and bad signals or exclusions are refused") {
  const std::vector<double> atoms{1, 0, 0, 1};
  const Dictionary dictionary(input(atoms, 2));
  CHECK(lasso(dictionary, {MatrixView<const float>{nullptr, 0, 2}}, 0.1).offsets.size() == 1);

  const std::vector<std::int64_t> offsets{0, 1};
  const std::vector<AtomId> excluded{2};
  std::vector<double> signal{1, 2};
  CHECK_THROWS_AS(lasso(dictionary, {input(signal, 2), {offsets, excluded}}, 0.1),
                  std::invalid_argument);
  CHECK_THROWS_AS(lasso(dictionary, {input(signal, 1)}, 0.1), std::invalid_argument);
  signal[1] = NAN;
  CHECK_THROWS_WITH(lasso(dictionary, {input(signal, 2)}, 0.1),
                    "row 0 of the signals holds NaN in column 1");
}
