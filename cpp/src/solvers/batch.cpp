#include "solvers/batch.hpp"

#include <algorithm>
#include <cmath>

#include "base/checks.hpp"

namespace sparsight {
namespace {

// Appends a code, with its length in place of its offset.
void append(Code& code, Codes& codes) {
  std::ranges::sort(code.terms, {}, &std::pair<AtomId, double>::first);
  std::erase_if(code.terms, [](const auto& term) { return term.second == 0; });
  for (const auto& [atom, coef] : code.terms) {
    codes.atoms.push_back(atom);
    codes.coef.push_back(coef);
  }
  codes.offsets.push_back(std::ssize(code.terms));
  codes.residual_norm.push_back(code.residual_norm);
  codes.gap.push_back(code.gap);
  codes.n_iter.push_back(code.n_iter);
  codes.status.push_back(code.status);
}

// Frees each part as it goes.
Codes join(std::vector<Codes>& parts) {
  Codes all;
  all.offsets = {0};
  const auto gather = [&](auto field) {
    std::size_t total = (all.*field).size();
    for (const Codes& part : parts) total += (part.*field).size();
    (all.*field).reserve(total);
    for (Codes& part : parts) {
      const auto values = std::move(part.*field);
      (all.*field).insert((all.*field).end(), values.begin(), values.end());
    }
  };
  gather(&Codes::offsets);
  gather(&Codes::atoms);
  gather(&Codes::coef);
  gather(&Codes::residual_norm);
  gather(&Codes::gap);
  gather(&Codes::n_iter);
  gather(&Codes::status);
  for (std::size_t i = 1; i < all.offsets.size(); ++i) all.offsets[i] += all.offsets[i - 1];
  return all;
}

}  // namespace

void check_atom_lists(const AtomLists& lists, Index n_signals, Index n_atoms, const char* name) {
  require(std::ssize(lists.offsets) == n_signals + 1, "the ", name, " are for ",
          std::ssize(lists.offsets) - 1, " signals but there are ", n_signals);
  require(lists.offsets.front() == 0 && std::ranges::is_sorted(lists.offsets) &&
              lists.offsets.back() <= std::ssize(lists.atoms),
          "the offsets of the ", name, " must rise from 0 to their number");
  for (Index i = 0; i < n_signals; ++i) {
    const AtomSpan atoms = lists[i];
    require(atoms.empty() ||
                (std::ranges::is_sorted(atoms) && atoms.front() >= 0 && atoms.back() < n_atoms),
            "the ", name, " of signal ", i, " must name atoms below ", n_atoms, " in order");
  }
}

void check_codes(const CodesView& codes, Index n_signals, Index n_atoms, const char* name) {
  check_atom_lists(codes.atoms, n_signals, n_atoms, name);
  require(codes.coef.size() == codes.atoms.atoms.size(), "the ", name,
          " need one coefficient an atom");
}

void check_error_bound(double max_error) {
  require(max_error >= 0 && std::isfinite(max_error),
          "max_error must be finite and at least 0, got ", max_error);
}

Job::Job(const Dictionary& dictionary, const Batch& batch, const Execution& execution)
    : prepared_(dictionary.prepared()), batch_(batch), execution_(execution) {
  require(cols(batch.signals) == atoms().n_features(), "signals have ", cols(batch.signals),
          " features but the atoms have ", atoms().n_features(),
          "; transform both with the same pipeline");
  if (!batch.excluded.offsets.empty()) {
    check_atom_lists(batch.excluded, rows(batch.signals), atoms().size(), "exclusions");
  }
  norms_ = checked_norms(batch.signals, "signals", execution);
}

double Job::output_coef(Index signal, AtomId atom, double coef) const {
  const double value = coef * norms_[signal] / atoms().norm(atom);
  if (!is_float()) return value;
  require(std::abs(value) <= std::numeric_limits<float>::max(), "the code of signal ", signal,
          " overflows float32; rescale the atoms or use float64");
  return static_cast<float>(value);
}

std::vector<Codes> solve_batch(const Job& job, Index n_levels, const Plan& plan) {
  // The same number of equal blocks for each thread.
  const int n_threads = team_size(job.execution(), job.size());
  const Index n_blocks =
      std::min(job.size(), round_up(divide_up(job.size(), plan.max_block_size), n_threads));
  std::vector<std::unique_ptr<BlockSolver>> solvers(n_threads);
  std::vector<std::vector<Codes>> parts(n_levels, std::vector<Codes>(n_blocks));

  parallel_for(job.execution(), n_blocks, [&](Index block, const Worker& worker) {
    const Index first = job.size() * block / n_blocks;
    const Index count = job.size() * (block + 1) / n_blocks - first;
    auto& solver = solvers[worker.index()];
    if (!solver) solver = plan.make_solver(divide_up(job.size(), n_blocks));
    std::vector<Code> codes(count * n_levels);
    solver->solve(first, count, codes, worker);
    for (Index i = 0; i < count * n_levels; ++i) append(codes[i], parts[i % n_levels][block]);
  });

  std::vector<Codes> levels;
  levels.reserve(n_levels);
  for (auto& level : parts) levels.push_back(join(level));
  return levels;
}

Index sweep_block_size(const Atoms& atoms, bool packed, Index max_support) {
  constexpr Index kBytesForFactors = Index{64} << 20;
  const Index per_signal =
      Index{sizeof(double)} * (max_support * max_support + 4 * atoms.n_features());
  return std::clamp<Index>(kBytesForFactors / per_signal, 24, packed ? 48 : 288);
}

}  // namespace sparsight
