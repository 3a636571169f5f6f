#include "solvers/group/block_descent.hpp"

namespace sparsight {
namespace {

// By power iteration, from a start that no ordinary symmetry makes orthogonal to the answer. Should
// it fall short, the sweeps fail to converge and Newton's method takes over.
double largest_curvature(const Atoms& all, AtomSpan group) {
  constexpr int kIterations = 4;
  Vector lengths;
  Vector weights;
  Vector image;
  lengths.gather(std::ssize(group), [&](Index i) { return all.relative_norm(group[i]); });
  weights.gather(std::ssize(group), [&](Index i) { return 1.0 + static_cast<double>(i * i % 7); });
  double curvature = weights.normalise();
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    weights.multiply(lengths);
    image.set_zero(all.n_features());
    all.add(group, weights.data(), 1, image);
    all.correlate(group, image, weights.data());
    weights.multiply(lengths);
    curvature = weights.normalise();
  }
  const double longest = *std::max_element(lengths.data(), lengths.data() + lengths.size());
  return std::max({curvature, longest * longest, 1e-300});
}

}  // namespace

double BlockDescent::sweep(const WorkingGroups& working, double penalty, Vector& coef,
                           Vector& residual) {
  const Atoms& all = problem_.job.atoms();
  if (n_kept_ == kMemory + 1) extrapolate(working, penalty, coef, residual);
  double violation = 0;
  for (Index g = 0; g < working.size(); ++g) {
    const AtomSpan atoms = working.atoms_of(g);
    const Index count = std::ssize(atoms);
    const Index group = working.groups[g];
    double& curvature = curvatures_[group];
    if (curvature == 0) curvature = largest_curvature(all, problem_.groups[group]);
    const double* lengths = working.lengths.data() + working.offsets[g];
    double* own = coef.data() + working.offsets[g];
    change_.resize(std::max(change_.size(), count));
    double* change = change_.data();

    all.correlate(atoms, residual, change);
    double squared_norm = 0;
    for (Index i = 0; i < count; ++i) {
      change[i] = curvature * own[i] + lengths[i] * change[i];
      squared_norm += change[i] * change[i];
    }
    const double shrink =
        squared_norm > penalty * penalty ? (1 - penalty / std::sqrt(squared_norm)) / curvature : 0;
    double squared_change = 0;
    for (Index i = 0; i < count; ++i) {
      const double step = shrink * change[i] - own[i];
      own[i] = shrink * change[i];
      squared_change += step * step;
      change[i] = step * lengths[i];
    }
    if (squared_change == 0) continue;
    all.add(atoms, change, -1, residual);
    apply_mask(problem_.job.mask(working.signal), residual.data(), residual.size());
    violation = std::max(violation, curvature * std::sqrt(squared_change) / penalty);
  }
  kept_coef_[n_kept_].assign(coef);
  kept_residuals_[n_kept_++].assign(residual);
  return violation;
}

// Takes the mean of the kept iterates whose weights make the same mean of their changes shortest,
// if that lowers the objective.
void BlockDescent::extrapolate(const WorkingGroups& working, double penalty, Vector& coef,
                               Vector& residual) {
  n_kept_ = 0;
  Vector changes[kMemory];
  Matrix& products = cholesky_.matrix();
  products.set_zero(kMemory, kMemory);
  for (Index i = 0; i < kMemory; ++i) {
    changes[i].assign(kept_coef_[i + 1]);
    changes[i].add(-1, kept_coef_[i]);
    for (Index j = 0; j <= i; ++j)
      products.row(j)[i] = changes[j].dot(changes[i]) * (i == j ? 1 + 1e-8 : 1);
    if (products.row(i)[i] == 0) return;
  }
  cholesky_.factorise();
  weights_.gather(kMemory, [](Index) { return 1.0; });
  cholesky_.solve(weights_);
  const double total = std::accumulate(weights_.data(), weights_.data() + kMemory, 0.0);
  if (!std::isnormal(total)) return;
  const auto mean = [&](Vector* kept) -> Vector& {
    kept[0].set_zero(kept[0].size());
    for (Index i = 0; i < kMemory; ++i) kept[0].add(weights_[i] / total, kept[i + 1]);
    return kept[0];
  };
  Vector& mean_coef = mean(kept_coef_);
  Vector& mean_residual = mean(kept_residuals_);
  const auto objective = [&](const Vector& x, const Vector& r) {
    return r.squared_norm() / 2 + penalty * working.sum_of_norms(x);
  };
  if (objective(mean_coef, mean_residual) < objective(coef, residual)) {
    coef.assign(mean_coef);
    residual.assign(mean_residual);
  }
}

}  // namespace sparsight
