#include "solvers/admm/projection.hpp"

#include "linalg/rows.hpp"

namespace sparsight {
namespace {

// Beyond this, mu stands for infinity: the point already meets the bound and does not move.
constexpr double kLargestMu = 1e30;

template <class T>
double dot(const T* padded, const Vector& other) {
  simd::Vec<double> total{};
  for (Index at = 0; at < other.size(); at += Vector::kLanes) {
    total += simd::load_as<double>(padded + at) * other.lanes(at);
  }
  return simd::sum<double>(total);
}

}  // namespace

template <class T>
AdmmProjection<T>::Signal::Signal(const Spectrum<T>& spectrum)
    : fitted(spectrum.atoms_to_basis.make_lane()),
      wanted(spectrum.features_to_basis.make_lane()),
      atoms_move(spectrum.basis_to_atoms.make_lane()),
      features_move(spectrum.basis_to_features.make_lane()),
      identity_move(wanted.in.size()) {}

template <class T>
AdmmProjection<T>::AdmmProjection(const Job& job, const Spectrum<T>& spectrum)
    : spectrum_(spectrum),
      n_features_(job.atoms().n_features()),
      identity_(job.atoms().size() > job.atoms().n_stored()) {
  misfit_.resize(spectrum.eigenvalues.size());
}

template <class T>
void AdmmProjection<T>::multiply(const RunningProduct<T>& matrix, std::span<Signal* const> signals,
                                 Lane Signal::* lane, bool exact) {
  lanes_.clear();
  for (Signal* signal : signals) lanes_.push_back(&(signal->*lane));
  matrix.run(lanes_, exact, scratch_);
}

template <class T>
void AdmmProjection<T>::prepare(std::span<Signal* const> signals) {
  if (identity_) return;
  for (Signal* signal : signals) {
    std::copy_n(signal->unit.data(), n_features_, signal->wanted.in.data());
  }
  multiply(spectrum_.features_to_basis, signals, &Signal::wanted, true);
  if (misfit_.size() == n_features_) return;
  for (Signal* signal : signals) signal->features_move.in = signal->wanted.out;
  multiply(spectrum_.basis_to_features, signals, &Signal::features_move, true);
  for (Signal* signal : signals) {
    double squared = 0;
    for (Index j = 0; j < n_features_; ++j) {
      squared += std::pow(signal->unit[j] - signal->features_move.out[j], 2);
    }
    signal->outside = std::sqrt(squared);
  }
}

template <class T>
void AdmmProjection<T>::run(std::span<Signal* const> signals, bool exact) {
  multiply(spectrum_.atoms_to_basis, signals, &Signal::fitted, exact);
  if (identity_) {
    for (Signal* signal : signals) {
      T* rest = signal->wanted.in.data();
      for (Index j = 0; j < n_features_; ++j) rest[j] = static_cast<T>(signal->unit[j]) - rest[j];
    }
    multiply(spectrum_.features_to_basis, signals, &Signal::wanted, exact);
  }
  for (Signal* signal : signals) weigh(*signal);
  multiply(spectrum_.basis_to_atoms, signals, &Signal::atoms_move, exact);
  if (!identity_) return;

  // The identity block's move is p itself.
  multiply(spectrum_.basis_to_features, signals, &Signal::features_move, exact);
  for (Signal* signal : signals) {
    T* p = signal->identity_move.data();
    const auto scale = static_cast<T>(1 / (1 + signal->mu));
    for (Index j = 0; j < n_features_; ++j) {
      p[j] = signal->features_move.out[j] + scale * signal->wanted.in[j];
    }
    signal->ray = {dot(p, signal->unit), std::sqrt(squared_norm(p, n_features_))};
    signal->unseen_correlation = spectrum_.leftover * signal->ray.norm;
  }
}

// Turns the signal's misfit into the weights of p in the basis.
template <class T>
void AdmmProjection<T>::weigh(Signal& signal) {
  const Index rank = misfit_.size();
  const T* wanted = signal.wanted.out.data();
  for (Index j = 0; j < rank; ++j) misfit_[j] = double{wanted[j]} - signal.fitted.out[j];
  if (signal.error) {
    double outside = signal.outside;
    if (identity_) {
      const double whole = squared_norm(signal.wanted.in.data(), n_features_);
      outside = std::sqrt(std::max(0.0, whole - squared_norm(wanted, rank)));
    }
    signal.mu = solve_for_mu(*signal.error, outside, signal.mu);
  }

  const double mu = signal.mu;
  const double shift = mu + (identity_ ? 1 : 0);
  for (Index j = 0; j < rank; ++j) misfit_[j] /= spectrum_.eigenvalues[j] + shift;
  std::copy_n(misfit_.data(), rank, signal.atoms_move.in.data());
  if (identity_) {
    T* others = signal.features_move.in.data();
    for (Index j = 0; j < rank; ++j) others[j] = static_cast<T>(misfit_[j] - wanted[j] / shift);
    return;
  }
  const double beyond = mu > 0 ? signal.outside / mu : 0;
  signal.ray = {dot(wanted, misfit_) + beyond * signal.outside,
                std::sqrt(misfit_.squared_norm() + beyond * beyond)};
  signal.unseen_correlation = spectrum_.leftover * beyond;
}

// Newton's method on 1 / |residual| as a function of 1 / mu, which is nearly linear (More and
// Sorensen, 1983).
template <class T>
double AdmmProjection<T>::solve_for_mu(double error, double outside, double guess) const {
  const double shift = identity_ ? 1 : 0;
  if (error <= (identity_ ? 0 : outside)) return 0;
  // What no atom reaches is a constant part of the residual, and is taken out of the bound.
  const double moving = identity_ ? outside * outside : 0;
  const double bound = std::sqrt(error * error - (outside * outside - moving));
  if (misfit_.squared_norm() + moving <= bound * bound) return kLargestMu;

  double inverse = guess > 0 ? 1 / guess : 0;
  for (int step = 0; step < 60; ++step) {
    simd::Vec<double> sizes{};
    simd::Vec<double> rates{};
    for (Index at = 0; at < misfit_.size(); at += Vector::kLanes) {
      const auto eigenvalues = spectrum_.eigenvalues.lanes(at) + shift;
      const auto kept = 1 / (1 + inverse * eigenvalues);
      const auto part = misfit_.lanes(at) * kept;
      sizes += part * part;
      rates += part * part * kept * eigenvalues;
    }
    const double kept = 1 / (1 + inverse);
    const double squared = simd::sum<double>(sizes) + moving * kept * kept;
    const double rate = simd::sum<double>(rates) + moving * kept * kept * kept;
    const double excess = std::sqrt(squared) / bound - 1;
    inverse = std::max(1 / kLargestMu, inverse + excess * squared / rate);
    if (std::abs(excess) < 1e-7) break;
  }
  return 1 / inverse;
}

template class AdmmProjection<float>;
template class AdmmProjection<double>;

}  // namespace sparsight
