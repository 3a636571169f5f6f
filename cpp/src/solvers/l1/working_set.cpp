#include "solvers/l1/working_set.hpp"

#include "linalg/rows.hpp"

namespace sparsight {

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

// The new excess is the old one less the active atoms' Gram matrix times the step.
std::optional<double> WorkingSet::try_correction(const Vector& excess, double tolerance,
                                                 Vector& step) {
  const Support& support = iterate_->support;
  if (gram_ == nullptr || iterate_->in_double()) return std::nullopt;
  const double squared_length = support.factor().solve(excess, step);
  const double room = tolerance - kFloatNoise * step.norm();
  if (room < 0 || iterate_->first_zero(1, step).position >= 0) return std::nullopt;
  const AtomSpan atoms = support.atoms();
  for (Index i = 0; i < support.size(); ++i) {
    const float* row = gram_->row(atoms[i]);
    double rest = excess[i] - support.ridge(atoms[i]) * step[i];
#pragma omp simd reduction(+ : rest)
    for (Index j = 0; j < support.size(); ++j) rest += row[atoms[j]] * -step[j];
    if (std::abs(rest) > room) return std::nullopt;
  }
  move(1, step);
  return squared_length;
}

double WorkingSet::project(Index candidate, Vector& projection) {
  if (gram_ != nullptr) {
    // The candidate is about to enter, and its overlaps then come from memory.
    const float* row = gram_->row(candidates_[candidate]);
    for (const AtomId other : candidates_) __builtin_prefetch(row + other);
  }
  column_.gather(std::ssize(members_), [&](Index i) { return overlaps(i)[candidate]; });
  const Support& support = iterate_->support;
  const double squared_norm = support.is_masked() ? row_of(candidate)[candidate]
                                                  : support.squared_norm(candidates_[candidate]);
  double squared_distance =
      std::max(0.0, squared_norm - support.factor().solve(column_, projection));
  const bool close =
      !iterate_->fills_the_space() && !iterate_->is_clear_of_span(squared_distance, projection);
  if ((close && iterate_->in_double()) || iterate_->precision == OverlapPrecision::kCorrected) {
    squared_distance = support.correct_projection(candidates_[candidate], projection);
  }
  return iterate_->fills_the_space() ? 0 : squared_distance;
}

Index WorkingSet::worst_violator(double penalty, double slack) const {
  using Lanes = simd::Vec<double>;
  const Vector& correlations = correlations_;
  Lanes worst = simd::splat(slack);
  Lanes where = simd::splat(-1.0);
  Lanes index = simd::iota<double>();
  for (Index at = 0; at < correlations.size(); at += Vector::kLanes, index += Vector::kLanes) {
    const Lanes excess = simd::max(correlations.lanes(at) - penalty * up_.lanes(at),
                                   -correlations.lanes(at) - penalty * down_.lanes(at));
    where = excess > worst ? index : where;
    worst = simd::max(excess, worst);
  }
  const double top = simd::largest<double>(worst);
  return static_cast<Index>(simd::largest<double>(worst == top ? where : simd::splat(-1.0)));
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
  iterate_->append({candidates_[candidate], coef, weighted_sign(candidate, sign)}, projection,
                   squared_distance);
  close(candidate);
  const double* row = row_of(candidate);
  members_.push_back({candidate_rows_[candidate], candidate});
  for (Index at = 0; at < stride_; at += Vector::kLanes) {
    simd::store(correlations_.data() + at, correlations_.lanes(at) - coef * simd::load(row + at));
  }
  check_in();
}

double WorkingSet::leave(Index position, Vector& solution) {
  if (members_[position].candidate < 0) {
    lost_ = true;
  } else {
    open(members_[position].candidate);
  }
  members_.erase(members_.begin() + position);
  const double loss = iterate_->remove(position, solution);
  check_in();
  return loss;
}

void WorkingSet::check_in() {
  if (iterate_->steps % 64 == 0) worker_->checkpoint();
}

void WorkingSet::rebuild(Iterate& iterate, std::span<const Term> terms, const Worker& worker) {
  iterate_ = &iterate;
  Support& support = iterate.support;
  support.clear();
  iterate.steps_at_factoring = iterate.steps;
  iterate.weighted_signs.resize(0);
  Vector projection;
  for (const auto& [atom, coef, weighted_sign] : terms) {
    if (iterate_->fills_the_space()) break;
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
      if (squared_distance < iterate_->resolution(projection)) continue;
    } else if (!iterate_->is_clear_of_span(squared_distance, projection)) {
      continue;
    }
    support.append(atom, coef, projection, squared_distance);
    iterate.weighted_signs.push_back(weighted_sign);
  }
}

}  // namespace sparsight
