#include "solvers/batch/driver.hpp"

#include <algorithm>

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

std::vector<Codes> solve_batch(const Job& job, const Plan& plan, MatrixView<const Index> places) {
  const Index n_levels = places.cols;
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
    for (Index i = 0; i < count; ++i) {
      const Index* place = places.row_for(first + i);
      for (Index k = 0; k < n_levels; ++k) append(codes[i * n_levels + k], parts[place[k]][block]);
    }
  });

  std::vector<Codes> levels;
  levels.reserve(n_levels);
  for (auto& level : parts) levels.push_back(join(level));
  return levels;
}

Codes solve_batch(const Job& job, const Plan& plan) {
  const Index only = 0;
  return std::move(solve_batch(job, plan, {&only, 1, 1}).front());
}

Codes join_codes(std::span<Code> codes) {
  std::vector<Codes> parts(1);
  for (Code& code : codes) append(code, parts.front());
  return join(parts);
}

Index sweep_block_size(const Atoms& atoms, bool packed, Index max_support) {
  constexpr Index kBytesForFactors = Index{64} << 20;
  const Index per_signal =
      Index{sizeof(double)} * (max_support * max_support + 4 * atoms.n_features());
  return std::clamp<Index>(kBytesForFactors / per_signal, 24, packed ? 48 : 288);
}

}  // namespace sparsight
