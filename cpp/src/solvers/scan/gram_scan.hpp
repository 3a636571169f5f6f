#pragma once

#include "solvers/scan/shortlist.hpp"

namespace sparsight {

// Fills a shortlist from the signal's products with the atoms, less the active atoms' rows of the
// Gram matrix.
class GramScan {
 public:
  // `first_error` bounds the error of the signal's products.
  GramScan(const Atoms& atoms, const Gram<float>& gram, double first_error)
      : n_atoms_(atoms.size()),
        gram_(gram),
        first_error_(first_error),
        row_error_(Panels<float>::error(atoms.n_features())),
        correlations_(round_up(n_atoms_, kPadding)) {}

  // The error of a correlation. Each coefficient multiplies its row's own error, and that of a sum
  // in float with one term for each active atom.
  [[nodiscard]] double error(const Support& support) const {
    return first_error_ + (row_error_ + 6e-8 * support.size()) * support.coef().l1_norm();
  }

  // `reversed` is as for Gram::subtract.
  void run(const float* products, bool reversed, Support& support, Index wanted,
           Shortlist& shortlist) {
    gram_.subtract(products, support.atoms(), support.coef().data(), reversed,
                   correlations_.data());
    shortlist.start(support, wanted, 1, error(support));
    shortlist.offer(0, n_atoms_, correlations_.data());
    shortlist.finish();
  }

 private:
  Index n_atoms_;
  const Gram<float>& gram_;
  double first_error_;
  double row_error_;
  Buffer<float> correlations_;
};

}  // namespace sparsight
