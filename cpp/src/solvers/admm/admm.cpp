// The alternating direction method of multipliers (Boyd, Parikh, Chu, Peleato and Eckstein, 2011)
// for every l1 form. A block's signals go in step, so that an iteration is a few matrix products.
#include <deque>

#include "solvers/admm/iterate.hpp"
#include "solvers/l1/plans.hpp"

namespace sparsight {
namespace {

template <class T>
class Solver final : public BlockSolver {
 public:
  Solver(const L1Problem& problem, const Spectrum<T>& spectrum, Index block_size)
      : parts_(admm_parts<T>(problem)), projection_(problem.job, spectrum) {
    for (Index i = 0; i < block_size; ++i) iterates_.emplace_back(problem, parts_, spectrum);
  }

  void solve(Index first, Index count, std::span<Code> codes, const Worker& worker) override {
    const Index n_levels = std::ssize(codes) / count;
    std::vector<AdmmIterate<T>*> running;
    std::vector<typename AdmmProjection<T>::Signal*> signals;
    // Iteration counts vary widely, so a finished signal's place goes to the next one.
    std::vector<AdmmIterate<T>*> idle;
    idle.reserve(iterates_.size());
    for (AdmmIterate<T>& iterate : iterates_) idle.push_back(&iterate);
    for (Index next = 0, tick = 0; next < count || !running.empty(); ++tick) {
      // Signals start only with an exact product, so each has the same schedule in any block.
      const bool exact = tick % kCheckInterval == 0;
      signals.clear();
      for (; exact && next < count && !idle.empty(); ++next) {
        idle.back()->start(first + next, codes.subspan(next * n_levels, n_levels));
        if (idle.back()->done()) continue;
        running.push_back(idle.back());
        signals.push_back(&idle.back()->signal());
        idle.pop_back();
      }
      projection_.prepare(signals);

      signals.clear();
      for (AdmmIterate<T>* iterate : running) {
        iterate->shrink();
        signals.push_back(&iterate->signal());
      }
      projection_.run(signals, exact);
      for (AdmmIterate<T>* iterate : running) {
        iterate->step(exact);
        if (iterate->done()) idle.push_back(iterate);
      }
      std::erase_if(running, [](const AdmmIterate<T>* iterate) { return iterate->done(); });
      worker.checkpoint();
    }
  }

 private:
  std::vector<AdmmPart<T>> parts_;
  AdmmProjection<T> projection_;
  std::deque<AdmmIterate<T>> iterates_;
};

template <class T>
Plan plan(const L1Problem& problem) {
  constexpr Index kBytesForIterates = Index{64} << 20;
  const Atoms& atoms = problem.job.atoms();
  const Index per_signal = 10 * Index{sizeof(T)} * (atoms.size() + atoms.n_features());
  const Index in_step = std::clamp<Index>(kBytesForIterates / per_signal, 1, 36);
  const Spectrum<T>* spectrum = &problem.job.prepared().spectrum<T>(problem.job.execution());
  return {24 * in_step, [&problem, spectrum, in_step](Index block_size) {
            return std::make_unique<Solver<T>>(problem, *spectrum, std::min(block_size, in_step));
          }};
}

}  // namespace

Plan plan_admm(const L1Problem& problem) {
  return problem.job.is_float() ? plan<float>(problem) : plan<double>(problem);
}

}  // namespace sparsight
