// OMP from the Gram matrix, as in the Batch-OMP of Rubinstein, Zibulevsky and Elad (2008). It
// departs from theirs in refining the final fit against the atoms, and in solving a signal again
// without the Gram matrix if it outruns that matrix's precision.
#include <limits>

#include "solvers/omp/pursuit.hpp"
#include "solvers/scan/omp_scores.hpp"

namespace sparsight {
namespace {

template <class T>
class Solver final : public BlockSolver {
  static_assert(Gram<T>::kRowStep % OmpScores<T>::kTile == 0);

 public:
  Solver(const Job& job, const OmpOptions& options, const Gram<T>& gram, const T* packed,
         Index block_size)
      : job_(job),
        options_(options),
        gram_(gram),
        sweep_(job.atoms(), packed, block_size, job.block_execution()),
        pursuit_(job, options),
        scores_(job.atoms(), options) {}

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    sweep_signals(job_, first, count, sweep_, worker);
    for (Index i = 0; i < count; ++i) {
      pursuit_.start(first + i);
      if (pursue(sweep_.products(i), worker) && pursuit_.refine()) {
        pursuit_.write(codes[i]);
        continue;
      }
      if (!fallback_) fallback_ = plan_without_gram(job_, options_, {1, {}}).make_solver(1);
      fallback_->solve(first + i, 1, codes.subspan(i, 1), worker);
    }
  }

 private:
  static constexpr double kResolution = 32 * std::numeric_limits<T>::epsilon();

  // Returns false if rounding would decide the next step.
  bool pursue(const T* correlations, const Worker& worker) {
    Support& support = pursuit_.support();
    scores_.start(support.excluded());
    scores_.update(0, job_.atoms().size(), correlations, -1, false);
    double squared_error = 1;
    AtomId atom = scores_.best();
    while (true) {
      if (squared_error <= pursuit_.enough() * pursuit_.enough() + kResolution) {
        if (!pursuit_.refine()) return false;
        if (pursuit_.is_done()) return true;
      }
      if (atom < 0 || std::abs(scores_.correlation(atom)) < kResolution / 4) return false;
      if (support.size() % 32 == 0) worker.checkpoint();

      const T* row = gram_.row(atom);
      overlaps_.gather(support.size(), [&](Index i) { return row[support.atoms()[i]]; });
      trial_.atom = atom;
      trial_.correlation = scores_.correlation(atom);
      trial_.squared_distance = 1 - support.factor().solve(overlaps_, trial_.projection);
      if (trial_.is_within(kResolution)) return false;
      pursuit_.add(trial_);
      if (pursuit_.is_full()) return true;

      const double distance = std::sqrt(trial_.squared_distance);
      const double step = trial_.correlation / distance;
      squared_error -= step * step;
      // The new direction is the atom less its projection, at unit length.
      terms_.resize(support.size());
      for (Index i = 0; i < support.size(); ++i) {
        const double weight = i < trial_.projection.size() ? -trial_.projection[i] : 1;
        terms_[i] = {gram_.row(support.atoms()[i]), static_cast<T>(weight / distance)};
      }
      scores_.hide(atom);
      atom = scores_.update(terms_, step);
    }
  }

  const Job& job_;
  const OmpOptions& options_;
  const Gram<T>& gram_;
  Sweep<T> sweep_;
  Pursuit pursuit_;
  OmpScores<T> scores_;
  std::vector<typename OmpScores<T>::Term> terms_;
  Vector overlaps_;
  Pursuit::Trial trial_;
  std::unique_ptr<BlockSolver> fallback_;
};

template <class T>
std::optional<Plan> plan(const Job& job, const OmpOptions& options) {
  const Prepared& prepared = job.prepared();
  const Gram<T>* gram = gram_for_pursuit<T>(job, options, job.size());
  if (gram == nullptr) return std::nullopt;
  const T* packed = prepared.packed<T>(job.execution());
  return Plan{kGramBlockSize, [&job, &options, gram, packed](Index block_size) {
                return std::make_unique<Solver<T>>(job, options, *gram, packed, block_size);
              }};
}

}  // namespace

std::optional<Plan> plan_with_gram(const Job& job, const OmpOptions& options) {
  // Under a mask each signal has a Gram matrix of its own, and the running scores cannot drop an
  // atom.
  if (job.is_masked() || options.positive) return std::nullopt;
  return job.is_float() ? plan<float>(job, options) : plan<double>(job, options);
}

}  // namespace sparsight
