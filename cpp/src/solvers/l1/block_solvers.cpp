// Joins the rounds of the exact l1 methods to a scan of the atoms, and chooses which scan.
#include <deque>

#include "solvers/l1/plans.hpp"
#include "solvers/l1/rounds.hpp"
#include "solvers/scan/gram_scan.hpp"
#include "solvers/scan/residual_scan.hpp"

namespace sparsight {
namespace {

// Correlations come from the active atoms' rows of the Gram matrix. Signals are solved one after
// the other, so that those rows stay in the cache. E is the precision of their first products.
template <class E>
class GramSolver final : public BlockSolver {
 public:
  GramSolver(const L1Problem& problem, const Gram<float>& gram, const E* packed, Index block_size)
      : job_(problem.job),
        scan_(job_.atoms(), gram, Panels<E>::error(job_.atoms().n_features())),
        sweep_(job_.atoms(), packed, block_size, job_.block_execution()),

        workspace_(problem, &gram),
        rounds_(problem, ScanSource::kGram) {
    if (problem.penalised() && problem.options.method == Method::kActiveSet &&
        job_.atoms().size() <= WholeSet::kMostAtoms) {
      whole_.emplace(problem, gram);
    }
  }

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    sweep_signals(job_, first, count, sweep_, worker);
    const Index n_levels = std::ssize(codes) / count;
    for (Index i = 0; i < count; ++i) {
      rounds_.start(first + i, codes.subspan(i * n_levels, n_levels), workspace_, worker);
      if (whole_ && rounds_.descend(whole_->set, whole_->method, sweep_.products(i)))
        close(whole_->set, worker);
      for (bool reversed = true; !rounds_.done(); reversed = !reversed) {
        // A quarter, because this bound adds up errors that seldom have one sign.
        if (rounds_.can_use_scan(scan_.error(rounds_.support()) / 4)) {
          scan_.run(sweep_.products(i), reversed, rounds_.support(), rounds_.wanted(),
                    rounds_.shortlist());
        }
        rounds_.run_round(workspace_, worker);
      }
      worker.checkpoint();
    }
  }

 private:
  struct Whole {
    Whole(const L1Problem& problem, const Gram<float>& gram) : set(problem, gram) {}
    WholeSet set;
    ActiveSet<WholeSet> method{set};
  };

  // The whole set's last correlations serve as the scan for a round.
  void close(WholeSet& set, const Worker& worker) {
    const double error = scan_.error(rounds_.support());
    if (rounds_.closing_score(error) <= 0) return;
    Shortlist& shortlist = rounds_.shortlist();
    shortlist.start(rounds_.support(), rounds_.wanted(), 1, error);
    shortlist.set_floor(rounds_.closing_score(error));
    shortlist.offer(0, job_.atoms().size(), set.correlations());
    shortlist.finish();
    rounds_.run_round(workspace_, worker);
  }

  const Job& job_;
  GramScan scan_;
  Sweep<E> sweep_;

  L1Workspace workspace_;
  L1Rounds rounds_;
  std::optional<Whole> whole_;
};

// Correlations come from one product of a block's residuals with the atoms, so signals go in step.
class GramFreeSolver final : public BlockSolver {
 public:
  GramFreeSolver(const L1Problem& problem, const PackedInt16* packed, Index block_size)
      : scan_(problem.job, packed, block_size), workspace_(problem, nullptr) {
    for (Index i = 0; i < block_size; ++i) signals_.emplace_back(problem, ScanSource::kResidual);
  }

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    const Index n_levels = std::ssize(codes) / count;
    std::vector<L1Rounds*> running;
    for (Index i = 0; i < count; ++i) {
      signals_[i].start(first + i, codes.subspan(i * n_levels, n_levels), workspace_, worker);
      if (!signals_[i].done()) running.push_back(&signals_[i]);
    }
    while (!running.empty()) {
      for (L1Rounds* rounds : running) {
        if (rounds->can_use_scan(scan_.error() * rounds->support().residual().norm())) {
          scan_.request(rounds->support(), rounds->wanted(), rounds->shortlist());
        }
      }
      scan_.run(worker);
      for (L1Rounds* rounds : running) {
        rounds->run_round(workspace_, worker);
        worker.checkpoint();
      }
      std::erase_if(running, [](const L1Rounds* rounds) { return rounds->done(); });
    }
  }

 private:
  ResidualScan scan_;
  L1Workspace workspace_;
  std::deque<L1Rounds> signals_;
};

// What a Gram matrix saves one signal, in multiply-adds. For each active atom, that is a share of a
// sweep, a row of overlaps and some bookkeeping, less the reading of its Gram row in each round.
// The rates and the guess at the support were fitted to timings.
double gram_saving(const L1Problem& problem) {
  const Atoms& atoms = problem.job.atoms();
  double support = 50;
  if (problem.penalised() && problem.job.size() > 0) {
    L1Objective objective(problem);
    objective.start(0);
    support = std::clamp(4 / std::sqrt(objective.level(problem.levels.cols - 1)), 10.0, 100.0);
  }
  const auto n = static_cast<double>(atoms.size());
  const auto m = static_cast<double>(atoms.n_features());
  const double per_atom = 0.1 * n * m + (30 + 10 * support) * m + 25000 - 35 * n;
  return std::min(support, static_cast<double>(atoms.max_rank())) * per_atom;
}

// Whether every penalty is far enough above the error of 16-bit products for the scans to prove
// optimality. If this misjudges, a signal only takes longer.
bool allows_16_bits(const L1Problem& problem) {
  const Job& job = problem.job;
  const Index n_features = job.atoms().n_features();
  // A residual's best correlation is seldom below its norm over the root of its dimension.
  const double least = 12 * Panels<PackedInt16>::error(n_features) *
                       (problem.penalised() ? 1 : std::sqrt(n_features));
  // A signal's own weights take a while to read, so then only a sample is looked at.
  const Index step = rows(problem.options.weights) > 1 ? divide_up(job.size(), 16) : 1;
  L1Objective objective(problem);
  for (Index i = 0; i < job.size(); i += step) {
    objective.start(i);
    if (objective.level(problem.levels.cols - 1) < least) return false;
  }
  return true;
}

template <class E>
Plan plan_with_gram(const L1Problem& problem, const Gram<float>* gram) {
  const E* packed = problem.job.prepared().packed<E>(problem.job.execution());
  return {kGramBlockSize, [&problem, gram, packed](Index block_size) {
            return std::make_unique<GramSolver<E>>(problem, *gram, packed, block_size);
          }};
}

}  // namespace

Plan plan_rounds(const L1Problem& problem, const Execution& execution) {
  const Job& job = problem.job;
  const Prepared& prepared = job.prepared();
  // Under a mask, each signal has a Gram matrix of its own.
  const Gram<float>* gram =
      job.is_masked() ? nullptr : prepared.gram<float>(job.size(), gram_saving(problem), execution);
  if (gram != nullptr) {
    return allows_16_bits(problem) ? plan_with_gram<PackedInt16>(problem, gram)
                                   : plan_with_gram<float>(problem, gram);
  }
  const PackedInt16* packed = prepared.packed<PackedInt16>(execution);
  return {sweep_block_size(job.atoms(), packed != nullptr, job.atoms().max_rank() / 2),
          [&problem, packed](Index block_size) {
            return std::make_unique<GramFreeSolver>(problem, packed, block_size);
          }};
}

}  // namespace sparsight
