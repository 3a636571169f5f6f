#include "solvers/l1/working_set.hpp"

#include "linalg/rows.hpp"

namespace sparsight {
namespace {

// Squared distances from the active span, for a projection whose weights are small. From overlaps a
// distance is a difference from 1, so float gives two digits of the first, and double gives eight
// of the second. A corrected projection's rest is good to 1e-13, which gives two digits of the
// third.
constexpr double kFloatResolution = 5e-6;
constexpr double kDoubleResolution = 1e-8;
constexpr double kCorrectedResolution = 1e-23;

// Rounding in a squared distance grows with the weights of the projection.
double scaled(double squared_distance, const Vector& projection) {
  return squared_distance * (1 + projection.squared_norm());
}

}  // namespace

void WorkingSet::load(Iterate& iterate, const AtomWeights& weights, const Shortlist& shortlist,
                      bool watch_active, Index max_steps, const Worker& worker) {
  iterate_ = &iterate;
  weights_ = &weights;
  worker_ = &worker;
  max_steps_ = max_steps;
  lost_ = false;
  squared_travel_ = 0;
  candidates_.assign(shortlist.atoms().begin(), shortlist.atoms().end());
  correlations_.assign(shortlist.correlations());
  if (!weights.free_atoms().empty()) list_free_atoms();
  const Index n_listed = correlations_.size();
  candidate_rows_.assign(n_listed, -1);

  n_rows_ = iterate.support.size();
  members_.resize(n_rows_);
  for (Index i = 0; i < n_rows_; ++i) {
    members_[i] = {i, watch_active ? n_listed + i : -1};
    if (!watch_active) continue;
    candidates_.push_back(iterate.support.atoms()[i]);
    correlations_.push_back(iterate.penalty * iterate.weighted_signs[i]);
    candidate_rows_.push_back(i);
  }
  const Index count = correlations_.size();
  up_.resize(count);
  down_.resize(count);
  for (Index j = 0; j < n_listed; ++j) open(j);
  for (Index j = n_listed; j < count; ++j) close(j);

  stride_ = round_up(count, Vector::kLanes);
  overlaps_.reserve(std::bit_ceil<std::size_t>(n_rows_ * stride_));
  fill_overlaps(iterate.support.atoms(), 0);
  for (Index i = 0; watch_active && i < n_rows_; ++i) {
    overlaps_[i * stride_ + n_listed + i] += iterate.support.ridge(candidates_[n_listed + i]);
  }
}

void WorkingSet::list_free_atoms() {
  Support& support = iterate_->support;
  std::vector<AtomId> hidden(support.atoms().begin(), support.atoms().end());
  hidden.insert(hidden.end(), support.excluded().begin(), support.excluded().end());
  std::ranges::sort(hidden);
  const Index first = std::ssize(candidates_);
  std::ranges::set_difference(weights_->free_atoms(), hidden, std::back_inserter(candidates_));
  correlations_.resize(std::ssize(candidates_));
  atoms_.correlate(AtomSpan(candidates_).subspan(first), support.residual(),
                   correlations_.data() + first);
}

void WorkingSet::open(Index candidate) {
  const AtomId atom = candidates_[candidate];
  up_[candidate] = std::max((*weights_)(atom), free_bound_);
  down_[candidate] = is_one_sided(atom) ? kClosed : up_[candidate];
}

const double* WorkingSet::row_of(Index candidate) {
  Index& row = candidate_rows_[candidate];
  if (row < 0) {
    row = n_rows_++;
    if (n_rows_ * stride_ > overlaps_.capacity()) overlaps_.grow(2 * n_rows_ * stride_);
    fill_overlaps({&candidates_[candidate], 1}, row);
    overlaps_[row * stride_ + candidate] += iterate_->support.ridge(candidates_[candidate]);
  }
  return overlaps_.data() + row * stride_;
}

void WorkingSet::fill_overlaps(AtomSpan atoms, Index first_row) {
  const Index count = std::ssize(candidates_);
  if (count == 0) return;
  double* out = overlaps_.data() + first_row * stride_;
  for (Index i = 0; i < std::ssize(atoms); ++i) {
    simd::store(out + (i + 1) * stride_ - Vector::kLanes, simd::Vec<double>{});
  }
  if (gram_ != nullptr && !iterate_->in_double()) {
    for (const AtomId atom : atoms) {
      const float* row = gram_->row(atom);
      for (Index j = 0; j < count; ++j) out[j] = row[candidates_[j]];
      out += stride_;
    }
  } else if (atoms.size() == 1) {
    iterate_->support.overlaps(candidates_, atoms, iterate_->in_double(), out, 1);
  } else {
    iterate_->support.overlaps(atoms, candidates_, iterate_->in_double(), out, stride_);
  }
}

void WorkingSet::measure() {
  squared_travel_ = 0;
  Support& support = iterate_->support;
  atoms_.correlate(candidates_, support.residual(), correlations_.data());
  for (Index i = 0; support.has_ridge() && i < support.size(); ++i) {
    if (members_[i].candidate < 0) continue;
    correlations_[members_[i].candidate] -= support.ridge(support.atoms()[i]) * support.coef()[i];
  }
}

double WorkingSet::project(Index candidate, Vector& projection) {
  if (gram_ != nullptr) {
    // The candidate is about to enter, and its overlaps then come from memory.
    const float* row = gram_->row(candidates_[candidate]);
    for (const AtomId other : candidates_) __builtin_prefetch(row + other);
  }
  column_.resize(std::ssize(members_));
  for (Index i = 0; i < column_.size(); ++i) column_[i] = overlaps(i)[candidate];
  const Support& support = iterate_->support;
  const double squared_norm = support.is_masked() ? row_of(candidate)[candidate]
                                                  : support.squared_norm(candidates_[candidate]);
  double squared_distance =
      std::max(0.0, squared_norm - support.factor().solve(column_, projection));
  const bool close = !fills_the_space() && !is_clear_of_span(squared_distance, projection);
  if ((close && iterate_->in_double()) || iterate_->precision == OverlapPrecision::kCorrected) {
    squared_distance = support.correct_projection(candidates_[candidate], projection);
  }
  return fills_the_space() ? 0 : squared_distance;
}

double WorkingSet::resolution(const Vector& projection) const {
  return scaled(iterate_->in_double() ? kCorrectedResolution : kFloatResolution, projection);
}

bool WorkingSet::is_clear_of_span(double squared_distance, const Vector& projection) const {
  return squared_distance >=
         scaled(iterate_->in_double() ? kDoubleResolution : kFloatResolution, projection);
}

WorkingSet::Block WorkingSet::first_zero(double step, const Vector& direction) const {
  const Vector& coef = iterate_->support.coef();
  Block block{step};
  for (Index at = 0; at < coef.size(); at += Vector::kLanes) {
    const auto weighted_signs = iterate_->weighted_signs.lanes(at);
    const auto end = (coef.lanes(at) + step * direction.lanes(at)) * weighted_signs;
    const unsigned crossing =
        simd::greater<double>(decltype(end){}, end) &
        simd::greater<double>(decltype(end){}, direction.lanes(at) * weighted_signs);
    for_each_bit(crossing, at, [&](Index i) {
      const double reach = std::max(0.0, -coef[i] / direction[i]);
      if (reach <= block.step) block = {reach, i};
    });
  }
  return block;
}

void WorkingSet::rates(const Vector& direction, Vector& rates) const {
  rates.set_zero(correlations_.size());
  add_rows(
      rates.data(), rates.data(), stride_, direction.size(), [&](Index i) { return overlaps(i); },
      [&](Index i) { return direction[i]; });
}

void WorkingSet::move(double step, const Vector& direction) {
  rates(direction, column_);
  move(step, direction, column_);
}

void WorkingSet::move(double step, const Vector& direction, const Vector& rates) {
  iterate_->support.move(step, direction);
  correlations_.add(-step, rates);
  squared_travel_ += step * step * direction.squared_norm();
}

void WorkingSet::enter(Index candidate, double sign, double coef, const Vector& projection,
                       double squared_distance) {
  if (!is_clear_of_span(squared_distance, projection)) {
    iterate_->precision =
        iterate_->in_double() ? OverlapPrecision::kCorrected : OverlapPrecision::kFloatFailed;
  }
  iterate_->support.append(candidates_[candidate], coef, projection,
                           std::max(squared_distance, resolution(projection)));
  iterate_->weighted_signs.push_back(weighted_sign(candidate, sign));
  close(candidate);
  const double* row = row_of(candidate);
  members_.push_back({candidate_rows_[candidate], candidate});
  for (Index at = 0; at < stride_; at += Vector::kLanes) {
    simd::store(correlations_.data() + at, correlations_.lanes(at) - coef * simd::load(row + at));
  }
  count_step();
}

double WorkingSet::leave(Index position, Vector& solution) {
  if (members_[position].candidate < 0) {
    lost_ = true;
  } else {
    open(members_[position].candidate);
  }
  members_.erase(members_.begin() + position);
  iterate_->weighted_signs.erase(position);
  count_step();
  return iterate_->support.remove(position, solution);
}

void WorkingSet::count_step() {
  if (++iterate_->steps % 64 == 0) worker_->checkpoint();
}

void WorkingSet::rebuild(Iterate& iterate, std::span<const Term> terms, const Worker& worker) {
  iterate_ = &iterate;
  Support& support = iterate.support;
  support.clear();
  iterate.steps_at_factoring = iterate.steps;
  iterate.weighted_signs.resize(0);
  Vector projection;
  for (const auto& [atom, coef, weighted_sign] : terms) {
    if (fills_the_space()) break;
    if (support.size() % 16 == 0) worker.checkpoint();
    column_.resize(support.size());
    if (gram_ != nullptr && !iterate.in_double()) {
      for (Index i = 0; i < support.size(); ++i) column_[i] = gram_->row(atom)[support.atoms()[i]];
    } else {
      support.overlaps(support.atoms(), {&atom, 1}, iterate.in_double(), column_.data(), 1);
    }
    double squared_distance =
        support.squared_norm(atom) - support.factor().solve(column_, projection);
    if (iterate.precision == OverlapPrecision::kCorrected) {
      squared_distance = support.correct_projection(atom, projection);
      if (squared_distance < resolution(projection)) continue;
    } else if (!is_clear_of_span(squared_distance, projection)) {
      continue;
    }
    support.append(atom, coef, projection, squared_distance);
    iterate.weighted_signs.push_back(weighted_sign);
  }
}

}  // namespace sparsight
