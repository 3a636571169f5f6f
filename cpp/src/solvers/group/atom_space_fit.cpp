// With G the Gram matrix of the active atoms and V their variances, the code is (G + V^-1)^-1 Dy,
// and by Woodbury's identity M^-1 = I - D' (G + V^-1)^-1 D.
#include "linalg/rows.hpp"
#include "solvers/group/ridge_fit.hpp"

namespace sparsight {
namespace {

class AtomSpaceFit final : public RidgeFit {
 public:
  explicit AtomSpaceFit(const GroupProblem& problem) : problem_(problem) {}

  void load(const WorkingGroups& working, const Vector& signal) override {
    working_ = &working;
    const Atoms& all = problem_.job.atoms();
    const AtomSpan atoms = working.atoms;
    const Index count = std::ssize(atoms);
    products_.resize(count);
    all.correlate(atoms, signal, products_.data());
    products_.multiply(working.lengths);

    gram_.set_zero(count, count);
    constexpr Index kBand = 16;
    for (Index first = 0; problem_.gram == nullptr && first < count; first += kBand) {
      const Index end = std::min(first + kBand, count);
      all.overlaps(atoms.first(end), atoms.subspan(first, end - first), true,
                   problem_.job.mask(working.signal), gram_.row(0) + first, gram_.stride(),
                   scratch_);
    }
    for (Index i = 0; i < count; ++i) {
      const double* cached = problem_.gram != nullptr ? problem_.gram->row(atoms[i]) : nullptr;
      for (Index j = i; j < count; ++j) {
        const double overlap = cached != nullptr ? cached[atoms[j]] : gram_.row(i)[j];
        gram_.row(i)[j] = gram_.row(j)[i] = overlap * working.lengths[i] * working.lengths[j];
      }
    }
  }

  double fit(const Vector& variances, Vector& correlations) override {
    active_.clear();
    inverse_variances_.resize(0);
    for (Index g = 0; g < working_->size(); ++g) {
      for (Index i = working_->offsets[g]; variances[g] > 0 && i < working_->offsets[g + 1]; ++i) {
        active_.push_back(i);
        inverse_variances_.push_back(1 / variances[g]);
      }
    }
    const Index count = std::ssize(active_);
    Matrix& matrix = cholesky_.matrix();
    matrix.set_zero(count, count);
    coef_.resize(count);
    for (Index i = 0; i < count; ++i) {
      const double* from = gram_.row(active_[i]);
      double* to = matrix.row(i);
      for (Index j = i; j < count; ++j) to[j] = from[active_[j]];
      to[i] += inverse_variances_[i];
      coef_[i] = products_[active_[i]];
    }
    cholesky_.factorise();
    cholesky_.solve(coef_);

    correlations.assign(products_);
    add_rows(
        correlations.data(), correlations.data(), round_up(correlations.size(), Vector::kLanes),
        count, [&](Index i) { return gram_.row(active_[i]); }, [&](Index i) { return -coef_[i]; });
    double explained = 0;
    for (Index i = 0; i < count; ++i) {
      // The same value, without the cancellation.
      correlations[active_[i]] = coef_[i] * inverse_variances_[i];
      explained += coef_[i] * products_[active_[i]];
    }
    return (1 - explained) / 2;
  }

  void hessian(const Vector& correlations, Matrix& out) override {
    const std::vector<Index>& offsets = working_->offsets;
    const Index n_groups = working_->size();
    out.set_zero(n_groups, n_groups);
    whitened_.set_zero(std::ssize(active_), n_groups);
    for (Index g = 0; g < n_groups; ++g) {
      // The working atoms' products with u_g.
      const Index first = offsets[g];
      column_.set_zero(correlations.size());
      add_rows(
          column_.data(), column_.data(), round_up(column_.size(), Vector::kLanes),
          offsets[g + 1] - first, [&](Index i) { return gram_.row(first + i); },
          [&](Index i) { return correlations[first + i]; });
      for (Index i = 0; i < std::ssize(active_); ++i) whitened_.row(i)[g] = column_[active_[i]];
      column_.multiply(correlations);
      for (Index h = g; h < n_groups; ++h) {
        out.row(g)[h] =
            std::accumulate(column_.data() + offsets[h], column_.data() + offsets[h + 1], 0.0);
      }
    }
    cholesky_.whiten(whitened_);
    out.add_upper_products(-1, whitened_, whitened_);
  }

  [[nodiscard]] const Vector* residual() const override { return nullptr; }

 private:
  const GroupProblem& problem_;
  const WorkingGroups* working_ = nullptr;
  Vector products_;  // of the working atoms with the signal
  Matrix gram_;
  std::vector<Index> active_;  // positions among the working atoms
  Vector inverse_variances_;
  Cholesky cholesky_;
  Vector coef_;
  Vector column_;
  Matrix whitened_;
  Buffer<double> scratch_;
};

}  // namespace

std::unique_ptr<RidgeFit> make_atom_space_fit(const GroupProblem& problem) {
  return std::make_unique<AtomSpaceFit>(problem);
}

}  // namespace sparsight
