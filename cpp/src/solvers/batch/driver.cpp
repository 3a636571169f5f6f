#include "solvers/batch/driver.hpp"

#include <algorithm>
#include <numeric>

namespace sparsight {
namespace {

// Appends a code, with its length in place of its offset.
void append(Code& code, Codes& codes) {
  std::erase_if(code.terms, [](const auto& term) { return term.second == 0; });
  const Index count = std::ssize(code.terms);
  const Index first = std::ssize(codes.atoms);
  codes.atoms.resize(first + count);
  codes.coef.resize(first + count);
  const auto put = [&](Index place, const auto& term) {
    std::tie(codes.atoms[first + place], codes.coef[first + place]) = term;
  };
  // A short code is sorted by counting each atom's predecessors, with no branch to mispredict.
  constexpr Index kShort = 64;
  if (count <= kShort) {
    constexpr Index kLanes = simd::kLanes<AtomId>;
    AtomId atoms[kShort + kLanes];
    for (Index i = 0; i < count; ++i) atoms[i] = code.terms[i].first;
    std::fill_n(atoms + count, kLanes, 0);
    for (Index at = 0; at < count; at += kLanes) {
      simd::Vec<AtomId> places{};
      for (Index i = 0; i < count; ++i) places -= atoms[i] < simd::load(atoms + at);
      for (Index i = at; i < std::min(count, at + kLanes); ++i) put(places[i - at], code.terms[i]);
    }
  } else {
    std::ranges::sort(code.terms, {}, &std::pair<AtomId, double>::first);
    for (Index i = 0; i < count; ++i) put(i, code.terms[i]);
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
  const auto gather = [&](auto field) {
    if (parts.size() == 1) {
      all.*field = std::move(parts.front().*field);
      return;
    }
    std::size_t total = 0;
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
  all.offsets.push_back(0);
  std::exclusive_scan(all.offsets.begin(), all.offsets.end(), all.offsets.begin(), std::int64_t{0});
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
  std::size_t n_terms = 0;
  for (const Code& code : codes) n_terms += code.terms.size();
  parts.front().atoms.reserve(n_terms);
  parts.front().coef.reserve(n_terms);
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
