// OMP from the Gram matrix, as in the Batch-OMP of Rubinstein, Zibulevsky and Elad (2008). It
// departs from theirs in refining the final fit against the atoms, and in solving a signal again
// without the Gram matrix if it outruns that matrix's precision.
#include <limits>

#include "solvers/omp/pursuit.hpp"
#include "solvers/scan/omp_scores.hpp"

namespace sparsight {
namespace {

// The error of a 16-bit product of two unit vectors is usually 1.3e-5, whatever their size, since
// the entries are rounded independently. Two atoms whose correlations are this close may be out of
// order.
constexpr double kRoughMargin = 7e-5;
constexpr std::size_t kMostRivals = 48;

// How SpanProducts keeps the directions. Packed ones put errors of a few 1e-6 in each correlation
// and squared distance, so they serve only while those are some hundred times larger.
enum class Directions { kPlain, kPacked };
constexpr double kLeastPackedCorrelation = 2e-4;
constexpr double kLeastPackedRoom = 1e-3;

// T is the precision of the scores, and E that of the signals' products with the atoms. If E is
// PackedInt16, an atom is chosen only once its product and those of its rivals have been made
// exact.
template <class T, class E>
class Solver final : public BlockSolver {
  static_assert(Gram<T>::kRowStep % OmpScores<T>::kTile == 0);

 public:
  Solver(const Job& job, const OmpOptions& options, const Gram<T>& gram, const E* packed,
         Directions directions, Index block_size)
      : job_(job),
        options_(options),
        gram_(gram),
        directions_(directions),
        sweep_(job.atoms(), packed, block_size, job.block_execution()),
        pursuit_(job, options),
        scores_(job.atoms(), options),
        span_(scores_.length(),
              directions == Directions::kPacked ? max_atoms(job.atoms(), options) : 0) {}

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    sweep_signals(job_, first, count, sweep_, worker);
    for (Index i = 0; i < count; ++i) {
      pursuit_.start(first + i);
      if (pursue(sweep_.products(i), worker) && pursuit_.refine()) {
        pursuit_.write(codes[i]);
        continue;
      }
      ++n_fallbacks_;
      if (!fallback_) fallback_ = make_fallback();
      fallback_->solve(first + i, 1, codes.subspan(i, 1), worker);
    }
  }

  [[nodiscard]] Index n_fallbacks() const { return n_fallbacks_; }

 private:
  static constexpr bool kRough = std::is_same_v<E, PackedInt16>;
  static constexpr double kResolution = 32 * std::numeric_limits<T>::epsilon();

  // The next more exact solver, for one signal at a time.
  [[nodiscard]] std::unique_ptr<BlockSolver> make_fallback() const {
    const Execution alone{1, {}};
    if (directions_ == Directions::kPlain)
      return plan_without_gram(job_, options_, alone).make_solver(1);
    return std::make_unique<Solver<T, T>>(
        job_, options_, gram_, job_.prepared().template packed<T>(alone), Directions::kPlain, 1);
  }

  // Returns false if rounding would decide the next step. It corrects `products` in place.
  bool pursue(T* products, const Worker& worker) {
    Support& support = pursuit_.support();
    if constexpr (kRough) signal_.assign(support.residual());
    span_.clear();
    scores_.start(support.excluded());
    scores_.update(0, job_.atoms().size(), products, -1, false);
    double squared_error = 1;
    AtomId atom = scores_.best();
    while (true) {
      if (squared_error <= pursuit_.enough() * pursuit_.enough() + kResolution) {
        if (!pursuit_.refine()) return false;
        if (pursuit_.is_done()) return true;
      }
      if (kRough && atom >= 0) atom = confirm(atom, products);
      if (atom < 0 || !try_atom(atom)) return false;
      if (support.size() % 32 == 0) worker.checkpoint();
      pursuit_.add(trial_);
      if (pursuit_.is_full()) return true;

      const double distance = std::sqrt(trial_.squared_distance);
      const double step = trial_.correlation / distance;
      squared_error -= step * step;
      span_.begin_direction(atom, gram_.row(atom), trial_.projection, distance);
      scores_.hide(atom);
      atom = scores_.update(span_, static_cast<T>(step));
    }
  }

  // Fills in the trial, and returns whether it stands clear of the rounding.
  bool try_atom(AtomId atom) {
    const Support& support = pursuit_.support();
    const T* row = gram_.row(atom);
    overlaps_.gather(support.size(), [&](Index i) { return row[support.atoms()[i]]; });
    trial_.atom = atom;
    trial_.correlation = scores_.correlation(atom);
    trial_.squared_distance = 1 - support.factor().solve(overlaps_, trial_.projection);
    const double size = std::abs(trial_.correlation);
    if (directions_ == Directions::kPacked &&
        (size < kLeastPackedCorrelation || trial_.squared_distance < kLeastPackedRoom))
      return false;
    return size >= kResolution / 4 && !trial_.is_within(kResolution);
  }

  // Returns the best of an atom and its rivals by exact products, or -1 if there are too many.
  AtomId confirm(AtomId atom, T* products) {
    // Its row comes from memory, and these entries are needed first.
    for (const AtomId active : pursuit_.support().atoms())
      __builtin_prefetch(gram_.row(atom) + active);
    const double share = std::max(0.0, 1 - kRoughMargin / std::abs(scores_.correlation(atom)));
    scores_.list_rivals(atom, static_cast<T>(share * share), rivals_);
    if (rivals_.empty() || rivals_.size() > kMostRivals) return -1;
    exact_.resize(std::ssize(rivals_));
    job_.atoms().correlate(rivals_, signal_, exact_.data());
    for (Index i = 0; i < exact_.size(); ++i) {
      const auto exact = static_cast<T>(exact_[i]);
      scores_.correct(rivals_[i], exact - std::exchange(products[rivals_[i]], exact));
    }
    return std::ranges::max(rivals_, {}, [&](AtomId rival) { return scores_.score(rival); });
  }

  const Job& job_;
  const OmpOptions& options_;
  const Gram<T>& gram_;
  Directions directions_;
  Sweep<E> sweep_;
  Pursuit pursuit_;
  OmpScores<T> scores_;
  SpanProducts<T> span_;
  Vector overlaps_;
  Pursuit::Trial trial_;
  Vector signal_;
  std::vector<AtomId> rivals_;
  Vector exact_;
  std::unique_ptr<BlockSolver> fallback_;
  Index n_fallbacks_ = 0;
};

template <class T, class E>
Plan plan(const Job& job, const OmpOptions& options, const Gram<T>& gram, Directions directions) {
  const E* packed = job.prepared().packed<E>(job.execution());
  return {kGramBlockSize, [&job, &options, &gram, packed, directions](Index block_size) {
            return std::make_unique<Solver<T, E>>(job, options, gram, packed, directions,
                                                  block_size);
          }};
}

// Whether 16 bits are enough for the first few signals, and so probably for most.
template <class E>
bool suits_16_bits(const Job& job, const OmpOptions& options, const Gram<float>& gram) {
  constexpr Index kTrials = 6;
  const E* packed = job.prepared().packed<E>(job.execution());
  Solver<float, E> solver(job, options, gram, packed, Directions::kPacked, kTrials);
  std::vector<Code> codes(kTrials);
  parallel_for(job.execution(), 1,
               [&](Index, const Worker& worker) { solver.solve(0, kTrials, codes, worker); });
  return solver.n_fallbacks() == 0;
}

Plan plan_in_float(const Job& job, const OmpOptions& options, const Gram<float>& gram) {
  // 16 bits pay on many signals and many long atoms, while the support is far from filling the
  // space.
  const Index n = job.atoms().size();
  const Index m = job.atoms().n_features();
  const Index k = max_atoms(job.atoms(), options);
  const bool large = job.size() >= 256 && n >= 512 && n * m >= Index{1} << 18 && 4 * k <= m;
  if (large && suits_16_bits<float>(job, options, gram)) {
    // Each step of a long pursuit has more rivals to confirm.
    if (10 * k <= m && suits_16_bits<PackedInt16>(job, options, gram))
      return plan<float, PackedInt16>(job, options, gram, Directions::kPacked);
    return plan<float, float>(job, options, gram, Directions::kPacked);
  }
  return plan<float, float>(job, options, gram, Directions::kPlain);
}

}  // namespace

std::optional<Plan> plan_with_gram(const Job& job, const OmpOptions& options) {
  // Under a mask each signal has a Gram matrix of its own, and the running scores cannot drop an
  // atom.
  if (job.is_masked() || options.positive) return std::nullopt;
  if (job.is_float()) {
    const auto* gram = gram_for_pursuit<float>(job, options, job.size());
    if (gram != nullptr) return plan_in_float(job, options, *gram);
  } else if (const auto* gram = gram_for_pursuit<double>(job, options, job.size())) {
    return plan<double, double>(job, options, *gram, Directions::kPlain);
  }
  return std::nullopt;
}

}  // namespace sparsight
