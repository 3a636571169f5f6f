#include "solvers/scan/residual_scan.hpp"

namespace sparsight {

void ResidualScan::request(Support& support, Index wanted, Shortlist& shortlist) {
  const Vector& residual = support.residual();
  const double norm = residual.norm();
  sweep_.set(std::ssize(requests_), residual, norm > 0 ? 1 / norm : 0);
  shortlist.start(support, wanted, norm, error_ * norm);
  requests_.push_back(&shortlist);
}

void ResidualScan::run(const Worker& worker) {
  if (requests_.empty()) return;
  sweep_.stream(std::ssize(requests_), worker,
                [&](Index request, Index first, Index count, float* correlations) {
                  requests_[request]->offer(first, count, correlations);
                });
  for (Shortlist* shortlist : requests_) shortlist->finish();
  requests_.clear();
}

}  // namespace sparsight
