// Simultaneous orthogonal matching pursuit (Tropp, Gilbert and Strauss, 2006). It departs from
// theirs in summing squared correlations, not absolute ones, which makes the score the fall of the
// squared residual. A set's fit is kept exactly, in an orthonormal basis; only the scores are
// running values.
#include <limits>

#include "base/checks.hpp"
#include "linalg/orthonormal_basis.hpp"
#include "linalg/rows.hpp"
#include "solvers/batch/driver.hpp"
#include "solvers/batch/partition.hpp"
#include "solvers/omp/limits.hpp"
#include "solvers/penalty/duality.hpp"
#include "solvers/scan/set_scores.hpp"

namespace sparsight {
namespace {

using Signals = std::span<const Index>;

// One set's least-squares fit on the atoms chosen so far. The set as a whole has unit length.
class SetFit {
 public:
  explicit SetFit(const Job& job) : job_(job) {}

  void start(Signals signals) {
    signals_ = signals;
    double total = 0;
    for (const Index signal : signals) total += job_.norm(signal) * job_.norm(signal);
    norm_ = std::sqrt(total);
    if (residuals_.size() < signals.size()) residuals_.resize(signals.size());
    for (Index i = 0; i < n_signals(); ++i) {
      job_.read(signals[i], residuals_[i]);
      residuals_[i].assign(residuals_[i], share(i));
    }
    squared_error_ = measured_squared_error_ = norm_ > 0 ? 1 : 0;
    atoms_.clear();
    steps_.clear();
    basis_.clear();
  }

  [[nodiscard]] Index n_signals() const { return std::ssize(signals_); }
  [[nodiscard]] double norm() const { return norm_; }
  // A signal's length within the unit set.
  [[nodiscard]] double share(Index i) const {
    return norm_ > 0 ? job_.norm(signals_[i]) / norm_ : 0;
  }
  [[nodiscard]] AtomSpan atoms() const { return atoms_; }
  [[nodiscard]] const Vector& residual(Index i) const { return residuals_[i]; }
  [[nodiscard]] double residual_norm() const { return std::sqrt(squared_error_); }
  [[nodiscard]] const OrthonormalBasis& basis() const { return basis_; }
  // The last atom's unit part outside the earlier span, and how far a residual fell along it.
  [[nodiscard]] const Vector& direction() const { return direction_; }
  [[nodiscard]] double last_step(Index i) const { return steps_[steps_.size() - n_signals() + i]; }

  // Returns false if the atom lies in the span.
  bool try_add(AtomId atom) {
    direction_.resize(job_.atoms().n_features());
    job_.atoms().read(atom, direction_.data());
    if (!basis_.try_append(direction_, span_resolution(job_))) return false;
    atoms_.push_back(atom);
    const Index first = std::ssize(steps_);
    steps_.resize(first + n_signals());
    double* steps = steps_.data() + first;
    const Index length = round_up(direction_.size(), Vector::kLanes);
    dot_rows<1>(
        direction_.data(), 0, length, n_signals(), [&](Index i) { return residuals_[i].data(); },
        [&](Index i, Index, double step) { steps[i] = step; });
    for (Index i = 0; i < n_signals(); ++i) residuals_[i].add(-steps[i], direction_);
    squared_error_ -= squared_norm(steps, n_signals());
    // The subtraction keeps its digits until the error has fallen far.
    if (squared_error_ < 1e-2 * measured_squared_error_) {
      squared_error_ = 0;
      for (Index i = 0; i < n_signals(); ++i) squared_error_ += residuals_[i].squared_norm();
      measured_squared_error_ = squared_error_;
    }
    return true;
  }

  // Turns the steps into coefficients. No atom can be added afterwards.
  void finish() { basis_.to_original(steps_.data(), n_signals()); }

  // Writes a signal's code, with the residual and gap that rounding its coefficients leaves.
  void write(Index i, Code& code) {
    const Index signal = signals_[i];
    const double norm = job_.norm(signal);
    code.n_iter = std::ssize(atoms_);
    if (norm == 0) return;
    const double to_unit = 1 / share(i);
    coef_.gather(std::ssize(atoms_),
                 [&](Index k) { return steps_[k * n_signals() + i] * to_unit; });
    code.terms.resize(atoms_.size());
    for (Index k = 0; k < coef_.size(); ++k)
      code.terms[k] = {atoms_[k], job_.output_coef(signal, atoms_[k], coef_[k])};

    // Rounding moves the fit this far at most, at right angles to the residual.
    const double rounding = Precision::of(job_.is_float()).rounding;
    double moved = rounding * coef_.l1_norm();
    double residual_norm = to_unit * residuals_[i].norm();
    if (moved * moved > rounding * residual_norm * residual_norm) {
      for (Index k = 0; k < coef_.size(); ++k)
        coef_[k] = code.terms[k].second * job_.atoms().norm(atoms_[k]) / norm;
      job_.read(signal, direction_);
      job_.atoms().add(atoms_, coef_.data(), -1, direction_);
      residual_norm = direction_.norm();
      direction_.add(-to_unit, residuals_[i]);
      moved = direction_.norm();
    }
    code.residual_norm = norm * residual_norm;
    code.gap = norm * norm * moved * moved / 2;
  }

 private:
  const Job& job_;
  Signals signals_;
  double norm_ = 0;
  double squared_error_ = 0;
  double measured_squared_error_ = 0;
  std::vector<Vector> residuals_;
  std::vector<AtomId> atoms_;
  std::vector<double> steps_;  // for each atom, one for each signal
  OrthonormalBasis basis_;
  Vector direction_;
  Vector coef_;
};

// One thread's solver.
template <class T>
class SetPursuit {
 public:
  SetPursuit(const Job& job, const OmpOptions& options, const Gram<T>* gram, const T* packed)
      : job_(job),
        atoms_(job.atoms()),
        options_(options),
        gram_(gram),
        sweep_(atoms_, packed, kGramBlockSize, {1, {}}),
        fit_(job),
        scores_(atoms_.size(), options.selection),
        products_(scores_.length()) {
    std::fill_n(products_.data(), scores_.length(), T{0});
  }

  // Solves the sets from `first` to before `end`.
  void solve(const Partition<Index>& sets, Index first, Index end, std::span<Code> codes,
             const Worker& worker) {
    unswept_ = sets.members().subspan(sets.offset(first), sets.offset(end) - sets.offset(first));
    n_swept_ = next_swept_ = 0;
    for (Index set = first; set < end; ++set) {
      start(sets[set], worker);
      pursue(worker);
      write(sets[set], codes);
    }
  }

 private:
  // Running scores are renewed before their rounding, which is T's times the set's residual when
  // they were computed, reaches this share of the present residual.
  static constexpr double kTolerableError = std::is_same_v<T, float> ? 1e-4 : 1e-8;
  static constexpr double kMostGrowth = kTolerableError / std::numeric_limits<T>::epsilon();

  // The next signal's products with the stored atoms.
  const T* next_products(const Worker& worker) {
    if (next_swept_ == n_swept_) {
      n_swept_ = std::min(kGramBlockSize, std::ssize(unswept_));
      for (Index i = 0; i < n_swept_; ++i) job_.read(unswept_[i], sweep_.vector(i));
      sweep_.run(n_swept_, worker);
      unswept_ = unswept_.subspan(n_swept_);
      next_swept_ = 0;
    }
    return sweep_.products(next_swept_++);
  }

  void start(Signals signals, const Worker& worker) {
    fit_.start(signals);
    scores_.start(std::ssize(signals));
    for (Index i = 0; i < std::ssize(signals); ++i) {
      const T* products = next_products(worker);
      const auto share = static_cast<T>(fit_.share(i));
      T* row = std::transform(products, products + atoms_.n_stored(), scores_.correlations(i),
                              [share](T product) { return share * product; });
      std::copy_n(fit_.residual(i).data(), atoms_.size() - atoms_.n_stored(), row);
      for (const AtomId atom : job_.excluded(signals[i])) scores_.hide(atom);
    }
    unit_ = 1;
  }

  void pursue(const Worker& worker) {
    const double enough = OmpLimits::of(options_, 0).enough(job_, fit_.norm());
    const Index most = max_atoms(atoms_, options_);
    if (fit_.residual_norm() <= enough) return;
    for (AtomId atom = scores_.best(); atom >= 0;) {
      worker.checkpoint();
      scores_.hide(atom);
      if (!fit_.try_add(atom)) {
        // If the atom at the smallest angle lies in the span, the residual is orthogonal to all.
        atom = options_.selection == Selection::kResidual ? scores_.best() : -1;
        continue;
      }
      if (std::ssize(fit_.atoms()) == most || fit_.residual_norm() <= enough) return;
      multiply_direction();
      steps_.resize(fit_.n_signals());
      for (Index i = 0; i < fit_.n_signals(); ++i)
        steps_[i] = static_cast<T>(fit_.last_step(i) / unit_);
      atom = scores_.update(products_.data(), steps_.data());
      if (fit_.residual_norm() * kMostGrowth < unit_) atom = renew_scores();
    }
  }

  // Sets products_ for the fit's newest direction, which is a combination of its atoms.
  void multiply_direction() {
    const AtomSpan chosen = fit_.atoms();
    weights_.set_zero(std::ssize(chosen));
    weights_[weights_.size() - 1] = -1;
    fit_.basis().to_original(weights_.data(), 1);
    if (gram_ == nullptr || weights_.norm() > kMostGrowth) {
      multiply_exactly(fit_.direction(), 1, products_.data());
      return;
    }
    std::fill_n(products_.data(), scores_.length(), T{0});
    gram_->subtract(products_.data(), chosen, weights_.data(), chosen.size() % 2 == 0,
                    products_.data());
  }

  AtomId renew_scores() {
    unit_ = fit_.residual_norm();
    for (Index i = 0; i < fit_.n_signals(); ++i) {
      multiply_exactly(fit_.residual(i), 1 / unit_, scores_.correlations(i));
    }
    return scores_.best();
  }

  void multiply_exactly(const Vector& vector, double scale, T* products) {
    atoms_.correlate_all(vector, [&](Index first, Index count, const double* exact) {
      for (Index j = 0; j < count; ++j) products[first + j] = static_cast<T>(scale * exact[j]);
    });
  }

  void write(Signals signals, std::span<Code> codes) {
    double squared_error = 0;
    double gap = 0;
    fit_.finish();
    for (Index i = 0; i < std::ssize(signals); ++i) {
      Code& code = codes[signals[i]];
      fit_.write(i, code);
      squared_error += code.residual_norm * code.residual_norm;
      gap += code.gap;
    }
    const double norm = fit_.norm();
    const Status status =
        OmpLimits::of(options_, 0)
            .judge(job_, {.size = std::ssize(fit_.atoms()),
                          .dimension = atoms_.n_features(),
                          .signal_norm = norm,
                          .exact_residual_norm = norm * fit_.residual_norm(),
                          .residual_norm = std::sqrt(squared_error),
                          .is_fitted = gap <= Precision::of(job_.is_float()).gap * norm * norm});
    for (const Index signal : signals) codes[signal].status = status;
  }

  const Job& job_;
  const Atoms& atoms_;
  const OmpOptions& options_;
  const Gram<T>* gram_;
  Sweep<T> sweep_;
  Signals unswept_;
  Index n_swept_ = 0;
  Index next_swept_ = 0;
  SetFit fit_;
  SetScores<T> scores_;
  double unit_ = 1;  // of the running correlations
  Buffer<T> products_;
  std::vector<T> steps_;
  Vector weights_;
};

template <class T>
Codes solve(const Job& job, const Partition<Index>& sets, const OmpOptions& options) {
  // Without a Gram matrix, a step here takes several times as long as in a batched pursuit.
  const Gram<T>* gram = gram_for_pursuit<T>(job, options, 8 * sets.size());
  const T* packed = job.prepared().packed<T>(job.execution());
  const int n_threads = team_size(job.execution(), sets.size());
  const Index step =
      std::clamp<Index>(kGramBlockSize * sets.size() / std::max<Index>(job.size(), 1), 1,
                        std::max<Index>(sets.size() / n_threads, 1));
  std::vector<std::unique_ptr<SetPursuit<T>>> solvers(n_threads);
  std::vector<Code> codes(job.size());
  parallel_ranges(job.execution(), sets.size(), step,
                  [&](Index first, Index end, const Worker& worker) {
                    auto& solver = solvers[worker.index()];
                    if (!solver)
                      solver = std::make_unique<SetPursuit<T>>(job, options, gram, packed);
                    solver->solve(sets, first, end, codes, worker);
                  });
  return join_codes(codes);
}

}  // namespace

Codes simultaneous_omp(const Dictionary& dictionary, const Batch& batch,
                       std::span<const std::int64_t> sets, const OmpOptions& options,
                       const Execution& execution) {
  require(!options.positive && batch.mask.cols == 0 && options.n_nonzero_each.size() <= 1 &&
              options.max_error_each.size() <= 1,
          "simultaneous OMP takes no mask, sign constraint or limits for each signal");
  check_limits(options, rows(batch.signals));
  const Job job(dictionary, batch, execution);
  require(std::ssize(sets) == job.size(), "there are ", job.size(), " signals but sets has ",
          sets.size(), " labels");
  const Partition<Index> partition(sets);
  return job.is_float() ? solve<float>(job, partition, options)
                        : solve<double>(job, partition, options);
}

}  // namespace sparsight
