#include "solvers/group/ridge_fit.hpp"

namespace sparsight {
namespace {

class FeatureSpaceFit final : public RidgeFit {
 public:
  explicit FeatureSpaceFit(const GroupProblem& problem)
      : problem_(problem), all_(problem.job.atoms()), n_features_(all_.n_features()) {}

  void load(const WorkingGroups& working, const Vector& signal) override {
    working_ = &working;
    signal_ = &signal;
    mask_ = problem_.job.mask(working.signal);
  }

  double fit(const Vector& variances, Vector& correlations) override {
    Matrix& matrix = cholesky_.matrix();
    matrix.set_zero(n_features_, n_features_);
    Terms terms;
    for (Index g = 0; g < working_->size(); ++g) {
      if (variances[g] == 0) continue;
      if (const Matrix* cached = covariance(g)) {
        add_upper(variances[g], *cached, matrix);
      } else {
        for (const AtomId atom : working_->atoms_of(g))
          terms.emplace_back(atom, std::sqrt(variances[g]));
      }
    }
    add_outer_products(terms, matrix);
    for (Index i = 0; i < n_features_; ++i) {
      double* row = matrix.row(i);
      if (mask_ != nullptr && mask_[i] == 0) std::fill_n(row, n_features_, 0.0);
      apply_mask(mask_, row, n_features_);
      row[i] += 1;
    }
    cholesky_.factorise();
    residual_.assign(*signal_);
    cholesky_.solve(residual_);

    correlations.resize(std::ssize(working_->atoms));
    all_.correlate(working_->atoms, residual_, correlations.data());
    correlations.multiply(working_->lengths);
    return residual_.dot(*signal_) / 2;
  }

  void hessian(const Vector& correlations, Matrix& out) override {
    weights_.assign(correlations);
    weights_.multiply(working_->lengths);
    whitened_.set_zero(n_features_, working_->size());
    for (Index g = 0; g < working_->size(); ++g) {
      column_.set_zero(n_features_);
      all_.add(working_->atoms_of(g), weights_.data() + working_->offsets[g], 1, column_);
      apply_mask(mask_, column_.data(), n_features_);
      for (Index i = 0; i < n_features_; ++i) whitened_.row(i)[g] = column_[i];
    }
    cholesky_.whiten(whitened_);
    out.set_zero(working_->size(), working_->size());
    out.add_upper_products(1, whitened_, whitened_);
  }

  [[nodiscard]] const Vector* residual() const override { return &residual_; }

 private:
  using Terms = std::vector<std::pair<AtomId, double>>;

  // Null if it is not kept, or if the signal excludes part of the group.
  const Matrix* covariance(Index position) {
    const Index group = working_->groups[position];
    const AtomSpan atoms = working_->atoms_of(position);
    if (problem_.covariances.empty() || std::ssize(atoms) < kLeastCachedGroup ||
        atoms.size() < problem_.groups[group].size()) {
      return nullptr;
    }
    return &problem_.covariances[group].get([&] {
      Terms terms;
      for (const AtomId atom : atoms) terms.emplace_back(atom, 1);
      Matrix sum;
      sum.set_zero(n_features_, n_features_);
      add_outer_products(terms, sum);
      return sum;
    });
  }

  static void add_upper(double scale, const Matrix& term, Matrix& sum) {
    for (Index i = 0; i < sum.rows(); ++i) {
      const double* from = term.row(i);
      double* to = sum.row(i);
      for (Index at = i / Vector::kLanes * Vector::kLanes; at < sum.cols(); at += Vector::kLanes) {
        simd::store(to + at, simd::load(to + at) + scale * simd::load(from + at));
      }
    }
  }

  // Adds each scaled atom's product with itself.
  void add_outer_products(const Terms& terms, Matrix& sum) {
    constexpr Index kPiece = 96;
    for (Index first = 0; first < std::ssize(terms); first += kPiece) {
      rows_.set_zero(std::min(kPiece, std::ssize(terms) - first), n_features_);
      for (Index i = 0; i < rows_.rows(); ++i) {
        const auto [atom, scale] = terms[first + i];
        const double length = scale * all_.relative_norm(atom);
        double* row = rows_.row(i);
        all_.read(atom, row);
        for (Index at = 0; at < n_features_; ++at) row[at] *= length;
      }
      sum.add_upper_products(1, rows_, rows_);
    }
  }

  const GroupProblem& problem_;
  const Atoms& all_;
  Index n_features_;
  const WorkingGroups* working_ = nullptr;
  const Vector* signal_ = nullptr;
  const std::uint8_t* mask_ = nullptr;
  Cholesky cholesky_;
  Vector residual_;
  Vector weights_;
  Vector column_;
  Matrix rows_;
  Matrix whitened_;
};

}  // namespace

std::unique_ptr<RidgeFit> make_feature_space_fit(const GroupProblem& problem) {
  return std::make_unique<FeatureSpaceFit>(problem);
}

}  // namespace sparsight
