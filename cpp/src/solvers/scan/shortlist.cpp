#include "solvers/scan/shortlist.hpp"

#include <algorithm>
#include <numeric>

namespace sparsight {
namespace {

using Lanes = simd::Vec<float>;
constexpr Index kLanes = simd::kLanes<float>;

struct Cut {
  float low;   // more than `wanted` scores exceed this, unless it is the floor
  float high;  // at most `wanted` exceed this
};

// Bisects for the `wanted`-th largest of the zero-padded scores, stopping once it is near. Counting
// in vectors beats partitioning, whose branches cannot be predicted.
Cut find_cut(const float* scores, Index count, float floor, Index wanted) {
  Lanes top{};
  for (Index at = 0; at < count; at += kLanes) top = simd::max(top, simd::load(scores + at));
  Cut cut{floor, std::max(floor, simd::largest<float>(top))};
  for (int halving = 0; halving < 24; ++halving) {
    const float middle = (cut.low + cut.high) / 2;
    simd::Vec<std::int32_t> tally{};
    for (Index at = 0; at < count; at += kLanes) tally -= simd::load(scores + at) > middle;
    const Index above = simd::sum<std::int32_t>(tally);
    (above > wanted ? cut.low : cut.high) = middle;
    if (above <= wanted && above >= wanted - wanted / 8) break;
  }
  return cut;
}

}  // namespace

template <class Visit>
void Shortlist::for_each_hidden(Index first, Index count, Visit visit) const {
  for (const AtomId atom : support_->atoms()) {
    if (static_cast<std::size_t>(atom - first) < static_cast<std::size_t>(count)) {
      visit(atom - first);
    }
  }
  const AtomSpan excluded = support_->excluded();
  for (auto it = std::ranges::lower_bound(excluded, first);
       it != excluded.end() && *it < first + count; ++it) {
    visit(*it - first);
  }
}

void Shortlist::start(Support& support, Index wanted, double scale, double error) {
  support_ = &support;
  wanted_ = wanted;
  scale_ = scale;
  error_ = error;
  threshold_ = 0;
  n_found_ = 0;
}

void Shortlist::offer(Index first, Index count, float* correlations) {
  for_each_hidden(first, count, [&](Index i) { correlations[i] = 0; });
  // Clearing the sign bit gives the absolute value.
  using Bits = simd::Vec<std::int32_t>;
  const bool signless = !scoring_.positive || all_.is_identity(first);
  const Bits kept = simd::splat<std::int32_t>(signless ? 0x7FFFFFFF : -1);
  const auto sizes = [=](Index at) { return Lanes(Bits(simd::load(correlations + at)) & kept); };
  if (scoring_.weights != nullptr && !scoring_.weights->are_equal()) {
    const float* inverses = scoring_.weights->inverses() + first;
    collect(first, count, correlations,
            [=](Index at) { return sizes(at) * simd::load(inverses + at); });
  } else {
    collect(first, count, correlations, sizes);
  }
}

template <class Scores>
void Shortlist::collect(Index first, Index count, const float* correlations, Scores scores) {
  // Most of the best atoms fall in different buckets, so a cut among the buckets' maxima lets
  // through few more atoms than are wanted.
  constexpr Index kGroup = 4;
  const Index n_buckets = round_up(3 * wanted_, kGroup * kLanes);
  if (first == 0 && threshold_ == 0 && count >= n_buckets) {
    scratch_.resize(n_buckets);
    for (Index bucket = 0; bucket < n_buckets; bucket += kGroup * kLanes) {
      Lanes top[kGroup] = {};
      for (Index at = bucket; at + kGroup * kLanes <= count; at += n_buckets) {
        for (Index i = 0; i < kGroup; ++i) top[i] = simd::max(top[i], scores(at + i * kLanes));
      }
      std::memcpy(scratch_.data() + bucket, top, sizeof top);
    }
    const Cut cut = find_cut(scratch_.data(), n_buckets, 0, wanted_);
    // Tied scores all fall between the two ends, and must not all be lost.
    threshold_ = cut.high - cut.low < 1e-4F * cut.high ? cut.low : cut.high;
  }

  // The vectors with a hit are noted without a branch, which would often be mispredicted.
  constexpr Index kStretch = 1024;
  for (Index start = 0; start < count; start += kStretch) {
    const Lanes threshold = simd::splat(threshold_);
    std::uint32_t hits[kStretch / kLanes];
    Index n_hits = 0;
    for (Index at = 0; at < std::min(kStretch, count - start); at += kLanes) {
      const unsigned bits = simd::greater<float>(scores(start + at), threshold);
      hits[n_hits] = static_cast<std::uint32_t>(at) << 16U | bits;
      n_hits += bits != 0;
    }
    if (const Index room = n_found_ + (n_hits + 1) * kLanes; room > std::ssize(found_)) {
      found_.resize(room);
      found_correlations_.resize(room);
      found_scores_.resize(room);
    }
    Index n_found = n_found_;
    for (Index hit = 0; hit < n_hits; ++hit) {
      const Index at = start + (hits[hit] >> 16U);
      const Lanes values = scores(at);
      for_each_bit(hits[hit] & 0xFFFFU, 0, [&](Index lane) {
        found_[n_found] = static_cast<AtomId>(first + at + lane);
        found_correlations_[n_found] = correlations[at + lane];
        found_scores_[n_found++] = values[lane];
      });
    }
    n_found_ = n_found;
    if (n_found_ > 2 * wanted_) prune();
  }
}

void Shortlist::prune() {
  std::fill_n(found_scores_.data() + n_found_, kLanes, 0.0F);
  const Cut cut = find_cut(found_scores_.data(), n_found_, threshold_, wanted_);
  // If ties leave the list short, it is filled up from among them.
  Index spare = wanted_ - wanted_ / 8;
  for (Index i = 0; i < n_found_; ++i) spare -= found_scores_[i] > cut.high;
  Index kept = 0;
  for (Index i = 0; i < n_found_; ++i) {
    const float score = found_scores_[i];
    const bool tied = spare > 0 && score > cut.low && score <= cut.high;
    spare -= tied;
    found_[kept] = found_[i];
    found_correlations_[kept] = found_correlations_[i];
    found_scores_[kept] = score;
    kept += Index{score > cut.high} + Index{tied};
  }
  n_found_ = kept;
  threshold_ = cut.high;
}

void Shortlist::finish() {
  if (all_.size() > all_.n_stored() && scale_ > 0) {
    const Vector& residual = support_->residual();
    std::vector<float> correlations(Panels<float>::depth(residual.size()));
    Panels<float>::convert(residual.data(), residual.size(), 1 / scale_, correlations.data());
    offer(all_.n_stored(), residual.size(), correlations.data());
  }
  if (n_found_ > wanted_ + wanted_ / 4) prune();
  atoms_.assign(found_.begin(), found_.begin() + n_found_);
  correlations_.resize(n_found_);
  float best = 0;
  for (Index i = 0; i < n_found_; ++i) {
    correlations_[i] = scale_ * found_correlations_[i];
    best = std::max(best, found_scores_[i]);
  }
  best_ = scale_ * best;
  ceiling_ = scale_ * threshold_ + error_;
}

void Shortlist::scan_exactly(Support& support, Index wanted, double noise, const Worker& worker) {
  start(support, wanted, 1, 0);
  struct Entry {
    double score;
    AtomId atom;
    double correlation;
  };
  std::vector<Entry> entries;
  ceiling_ = 0;
  const auto trim = [&] {
    if (std::ssize(entries) <= wanted) return;
    std::ranges::nth_element(entries, entries.begin() + wanted, [](const Entry& a, const Entry& b) {
      return a.score != b.score ? a.score > b.score : a.atom < b.atom;
    });
    ceiling_ = entries[wanted].score;
    entries.resize(wanted);
  };

  all_.correlate_all(support.residual(), [&](Index first, Index count, double* correlations) {
    worker.checkpoint();
    for_each_hidden(first, count, [&](Index i) { correlations[i] = 0; });
    for (Index i = 0; i < count; ++i) {
      const double sure = correlations[i] - std::clamp(correlations[i], -noise, noise);
      const double score = scoring_(all_, first + i, sure);
      if (score > ceiling_)
        entries.push_back({score, static_cast<AtomId>(first + i), correlations[i]});
    }
    if (std::ssize(entries) > 2 * wanted) trim();
  });
  trim();

  std::ranges::sort(entries, {}, &Entry::atom);
  atoms_.clear();
  correlations_.resize(0);
  best_ = 0;
  for (const Entry& entry : entries) {
    atoms_.push_back(entry.atom);
    correlations_.push_back(entry.correlation);
    best_ = std::max(best_, entry.score);
  }
}

void Shortlist::keep_above(double score) {
  Index kept = 0;
  for (Index i = 0; i < correlations_.size(); ++i) {
    const double own = scoring_(all_, atoms_[i], correlations_[i]);
    if (own < score) {
      ceiling_ = std::max(ceiling_, own + error_);
    } else {
      atoms_[kept] = atoms_[i];
      correlations_[kept++] = correlations_[i];
    }
  }
  atoms_.resize(kept);
  correlations_.resize(kept);
}

void Shortlist::clear() {
  atoms_.clear();
  correlations_.resize(0);
  best_ = 0;
  ceiling_ = std::numeric_limits<double>::infinity();
}

}  // namespace sparsight
