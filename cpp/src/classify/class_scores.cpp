#include <algorithm>

#include "base/checks.hpp"
#include "solvers/batch/job.hpp"
#include "sparsight/classify.hpp"

namespace sparsight {
namespace {

struct Term {
  std::int32_t label;
  AtomId atom;
  double coef;
};

// One thread's scratch. Classes without an atom in the code share one residual, so the work grows
// with the code, not with the number of classes.
class Scorer {
 public:
  // Sorts the terms by class, fills `residuals` and returns the concentration index.
  double score(const Job& job, Index signal, std::vector<Term>& terms,
               std::span<double> residuals) {
    std::ranges::stable_sort(terms, {}, &Term::label);
    mask_ = job.mask(signal);
    job.read(signal, rest_);
    rest_.assign(rest_, job.norm(signal));
    auto next = subtract(job.atoms(), terms.begin(), terms.end(), kSharedAtom, rest_);
    std::ranges::fill(residuals, rest_.norm());

    double total = 0;
    double largest = 0;
    while (next != terms.end()) {
      const auto first = next;
      own_.assign(rest_);
      next = subtract(job.atoms(), first, terms.end(), first->label, own_);
      residuals[first->label] = own_.norm();
      double mass = 0;
      for (auto term = first; term != next; ++term) mass += std::abs(term->coef);
      total += mass;
      largest = std::max(largest, mass);
    }
    const auto n_classes = static_cast<double>(residuals.size());
    if (total == 0) return 0;
    if (n_classes == 1) return 1;
    return std::clamp((n_classes * largest / total - 1) / (n_classes - 1), 0.0, 1.0);
  }

 private:
  using Terms = std::vector<Term>::iterator;

  // Subtracts the leading terms of that class, and returns the first of the others.
  Terms subtract(const Atoms& atoms, Terms term, Terms end, std::int32_t label, Vector& from) {
    atoms_.clear();
    weights_.clear();
    for (; term != end && term->label == label; ++term) {
      atoms_.push_back(term->atom);
      weights_.push_back(term->coef * atoms.norm(term->atom));
    }
    atoms.add(atoms_, weights_.data(), -1, from);
    apply_mask(mask_, from.data(), from.size());
    return term;
  }

  const std::uint8_t* mask_ = nullptr;
  Vector rest_;
  Vector own_;
  std::vector<AtomId> atoms_;
  std::vector<double> weights_;
};

}  // namespace

ClassScores score_classes(const Dictionary& dictionary, const Batch& batch, const CodesView& codes,
                          std::span<const std::int32_t> atom_classes, Index n_classes,
                          const Execution& execution) {
  const Job job(dictionary, batch, execution);
  const Atoms& atoms = job.atoms();
  require(n_classes > 0, "there must be at least one class");
  require(std::ssize(atom_classes) == atoms.n_stored(), "there are ", atoms.n_stored(),
          " atoms but ", atom_classes.size(), " atom classes");
  check_codes(codes, job.size(), atoms.size(), "codes");

  ClassScores scores{std::vector<double>(checked_size({job.size(), n_classes})),
                     std::vector<double>(job.size())};
  constexpr Index kBlock = 32;
  parallel_ranges(execution, job.size(), kBlock, [&](Index begin, Index end, const Worker&) {
    Scorer scorer;
    std::vector<Term> terms;
    for (Index i = begin; i < end; ++i) {
      terms.clear();
      for (Index at = codes.atoms.offsets[i]; at < codes.atoms.offsets[i + 1]; ++at) {
        const AtomId atom = codes.atoms.atoms[at];
        const std::int32_t label = atoms.is_identity(atom) ? kSharedAtom : atom_classes[atom];
        require(label >= kSharedAtom && label < n_classes, "atom ", atom, " has class ", label,
                " but there are ", n_classes, " classes");
        terms.push_back({label, atom, codes.coef[at]});
      }
      const auto residuals = std::span(scores.residuals).subspan(i * n_classes, n_classes);
      scores.concentration[i] = scorer.score(job, i, terms, residuals);
    }
  });
  return scores;
}

}  // namespace sparsight
