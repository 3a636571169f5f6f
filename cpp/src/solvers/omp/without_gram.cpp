// OMP without a Gram matrix. A block's signals go in step, with one product with the atoms a step.
#include <deque>
#include <limits>
#include <numeric>

#include "linalg/orthonormal_basis.hpp"
#include "solvers/omp/pursuit.hpp"
#include "solvers/scan/omp_scores.hpp"
#include "solvers/scan/residual_scan.hpp"

namespace sparsight {
namespace {

// For Selection::kCorrelation without a mask: a 16-bit scan of the residual names a few atoms, and
// their exact correlations decide.
class ByShortlist {
 public:
  using Element = PackedInt16;

  struct Lane {
    Lane(const Job& job, const OmpOptions& options)
        : pursuit(job, options), shortlist(job.atoms(), {.positive = options.positive}) {}
    void start(Index signal) { pursuit.start(signal); }

    Pursuit pursuit;
    Shortlist shortlist;
  };

  ByShortlist(const Job& job, const PackedInt16* packed, Index block_size)
      : atoms_(job.atoms()), scan_(job, packed, block_size) {}

  void start(const std::vector<Lane*>&, const Worker&) {}

  void scan(const std::vector<Lane*>& lanes, const Worker& worker) {
    // The list must reach below the best by more than the error, which grows with the dimension.
    const auto wanted =
        static_cast<Index>(6 + 150 * scan_.error() * std::sqrt(atoms_.n_features()));
    for (Lane* lane : lanes) scan_.request(lane->pursuit.support(), wanted, lane->shortlist);
    scan_.run(worker);
  }

  bool step(Lane& lane, const Worker& worker) {
    Support& support = lane.pursuit.support();
    Shortlist& shortlist = lane.shortlist;
    shortlist.keep_above(shortlist.best() - 2 * shortlist.error());
    correlations_.resize(std::ssize(shortlist.atoms()));
    atoms_.correlate(shortlist.atoms(), support.residual(), correlations_.data());
    const auto score = [&](Index i) {
      return shortlist.scoring()(atoms_, shortlist.atoms()[i], correlations_[i]);
    };
    Index best = 0;
    for (Index i = 1; i < correlations_.size(); ++i) {
      if (score(i) > score(best)) best = i;
    }
    if (correlations_.size() == 0 || score(best) <= shortlist.ceiling()) {
      shortlist.scan_exactly(support, 1, 1e-14 * support.residual().norm(), worker);
      best = 0;
    }
    if (shortlist.atoms().empty()) return false;
    if (!lane.pursuit.try_exactly(shortlist.atoms()[best], trial_)) return false;
    lane.pursuit.add(trial_);
    return true;
  }

 private:
  const Atoms& atoms_;
  ResidualScan scan_;
  Vector correlations_;
  Pursuit::Trial trial_;
};

// For Selection::kResidual, which needs every atom's distance from the span as well as its
// correlation, and for masks, under which every atom has a norm of its own for each signal.
template <class T>
class ByScores {
 public:
  using Element = T;

  struct Lane {
    Lane(const Job& job, const OmpOptions& options)
        : pursuit(job, options), scores(job.atoms(), options) {}

    void start(Index signal) {
      pursuit.start(signal);
      scores.start(pursuit.support().excluded());
      direction.assign(pursuit.support().residual());
      step = -1;
      spans = false;
    }

    Pursuit pursuit;
    OmpScores<T> scores;
    // What the scores have yet to hear of: the residual fell by step * direction, which is a unit
    // vector, and if `spans` then that direction joined the span.
    Vector direction;
    T step = 0;
    bool spans = false;
  };

  ByScores(const Job& job, const T* packed, Index block_size)
      : job_(job),
        atoms_(job.atoms()),
        sweep_(atoms_, packed, block_size, job.block_execution()),
        identity_(Panels<T>::depth(atoms_.n_features())) {
    if (job.is_masked())
      squares_.emplace(atoms_, nullptr, block_size, job.block_execution()).square_atoms();
  }

  // Gives the lanes' scores the masked atoms' squared norms, which are products with the mask.
  void start(const std::vector<Lane*>& lanes, const Worker& worker) {
    if (!squares_ || lanes.empty()) return;
    for (Index i = 0; i < std::ssize(lanes); ++i) {
      T* ones = squares_->vector(i);
      std::fill_n(ones, Panels<T>::depth(atoms_.n_features()), T{1});
      apply_mask(lanes[i]->pursuit.support().mask(), ones, atoms_.n_features());
      lanes[i]->scores.set_squared_norms(atoms_.n_stored(), atoms_.size() - atoms_.n_stored(),
                                         ones);
    }
    squares_->stream(std::ssize(lanes), worker, [&](Index i, Index first, Index count, T* norms) {
      lanes[i]->scores.set_squared_norms(first, count, norms);
    });
  }

  void scan(const std::vector<Lane*>& lanes, const Worker& worker) {
    if (job_.size() == 1) {
      scan_alone(*lanes.front());
      return;
    }
    for (Index i = 0; i < std::ssize(lanes); ++i) sweep_.set(i, lanes[i]->direction);
    sweep_.stream(std::ssize(lanes), worker, [&](Index i, Index first, Index count, T* products) {
      update(*lanes[i], first, count, products);
    });
    if (atoms_.size() == atoms_.n_stored()) return;
    for (Lane* lane : lanes) {
      Panels<T>::convert(lane->direction.data(), atoms_.n_features(), 1, identity_.data());
      update(*lane, atoms_.n_stored(), atoms_.n_features(), identity_.data());
    }
  }

  bool step(Lane& lane, const Worker& worker) {
    while (true) {
      const AtomId atom = lane.scores.best();
      if (atom < 0) return false;
      lane.scores.hide(atom);
      if (lane.pursuit.try_exactly(atom, trial_)) break;
    }
    lane.direction.assign(lane.pursuit.support().residual());
    if (lane.pursuit.add(trial_)) {
      score_afresh(lane, worker);
      return true;
    }
    lane.direction.add(-1, lane.pursuit.support().residual());
    lane.step = static_cast<T>(lane.direction.normalise());
    lane.spans = true;
    return lane.step > 0;
  }

 private:
  static void update(Lane& lane, Index first, Index count, const T* products) {
    lane.scores.update(first, count, products, lane.step, lane.spans);
  }

  // After atoms have left: takes an orthonormal basis of the new span through the scores.
  void score_afresh(Lane& lane, const Worker& worker) {
    Support& support = lane.pursuit.support();
    lane.scores.start(support.excluded());
    start({&lane}, worker);
    for (const AtomId atom : support.atoms()) lane.scores.hide(atom);
    OrthonormalBasis basis;
    lane.step = 0;
    lane.spans = true;
    for (Index i = 0; lane.scores.by_residual() && i < support.size(); ++i) {
      support.read(support.atoms()[i], lane.direction);
      if (basis.try_append(lane.direction, 0)) scan_alone(lane);
    }
    lane.direction.assign(support.residual());
    lane.step = static_cast<T>(-lane.direction.normalise());
    lane.spans = false;
  }

  // One signal cannot repay the packing of the atoms, so it reads them where they lie.
  void scan_alone(Lane& lane) const {
    constexpr Index kPiece = 1024;
    const bool small = atoms_.size() * atoms_.n_features() < kValuesPerTask;
    const Execution execution = small ? Execution{1, {}} : job_.execution();
    const Index piece = std::clamp(round_up(atoms_.size() / 8, kPadding), kPadding, kPiece);
    parallel_ranges(execution, atoms_.size(), piece, [&](Index first, Index end, const Worker&) {
      const Index count = end - first;
      AtomId ids[kPiece];
      double exact[kPiece];
      T products[kPiece];
      std::iota(ids, ids + count, static_cast<AtomId>(first));
      atoms_.correlate(AtomSpan(ids, count), lane.direction, exact);
      Panels<T>::convert(exact, count, 1, products);
      update(lane, first, count, products);
    });
  }

  const Job& job_;
  const Atoms& atoms_;
  Sweep<T> sweep_;
  std::optional<Sweep<T>> squares_;
  Buffer<T> identity_;
  Pursuit::Trial trial_;
};

template <class Rule>
class Solver final : public BlockSolver {
 public:
  Solver(const Job& job, const OmpOptions& options, const typename Rule::Element* packed,
         Index block_size)
      : rule_(job, packed, block_size) {
    for (Index i = 0; i < block_size; ++i) lanes_.emplace_back(job, options);
  }

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    std::vector<Lane*> running;
    for (Index i = 0; i < count; ++i) {
      lanes_[i].start(first + i);
      if (!lanes_[i].pursuit.is_done()) running.push_back(&lanes_[i]);
    }
    rule_.start(running, worker);
    while (!running.empty()) {
      rule_.scan(running, worker);
      std::erase_if(running, [&](Lane* lane) {
        worker.checkpoint();
        return !rule_.step(*lane, worker) || lane->pursuit.is_done();
      });
    }
    for (Index i = 0; i < count; ++i) {
      lanes_[i].pursuit.refine();
      lanes_[i].pursuit.write(codes[i]);
    }
  }

 private:
  using Lane = typename Rule::Lane;
  Rule rule_;
  std::deque<Lane> lanes_;
};

template <class Rule>
Plan plan(const Job& job, const OmpOptions& options, Index most, const Execution& execution) {
  const bool in_place = job.size() == 1 && !std::is_same_v<Rule, ByShortlist>;
  const auto* packed =
      in_place ? nullptr : job.prepared().packed<typename Rule::Element>(execution);
  const Index size =
      sweep_block_size(job.atoms(), packed != nullptr, max_atoms(job.atoms(), options));
  return {std::min(size, most), [&job, &options, packed](Index block_size) {
            return std::make_unique<Solver<Rule>>(job, options, packed, block_size);
          }};
}

}  // namespace

Plan plan_without_gram(const Job& job, const OmpOptions& options, const Execution& execution) {
  if (options.selection == Selection::kCorrelation && !job.is_masked()) {
    return plan<ByShortlist>(job, options, std::numeric_limits<Index>::max(), execution);
  }
  constexpr Index kBytesForLanes = Index{128} << 20;
  const Index most = divide_up(kBytesForLanes, job.atoms().size() * (job.is_float() ? 8 : 16));
  return job.is_float() ? plan<ByScores<float>>(job, options, most, execution)
                        : plan<ByScores<double>>(job, options, most, execution);
}

}  // namespace sparsight
