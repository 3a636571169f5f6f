#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "sparsight/views.hpp"

namespace sparsight {

// Positions gathered by their labels: atoms into groups, or signals into sets.
template <class Position>
class Partition {
 public:
  explicit Partition(std::span<const std::int64_t> labels) : members_(labels.size()) {
    std::iota(members_.begin(), members_.end(), 0);
    const auto label = [&](Position i) { return labels[i]; };
    std::ranges::stable_sort(members_, {}, label);
    for (Index i = 0; i < std::ssize(members_); ++i) {
      if (i == 0 || label(members_[i]) != label(members_[i - 1])) offsets_.push_back(i);
    }
    offsets_.push_back(std::ssize(members_));
  }

  [[nodiscard]] Index size() const { return std::ssize(offsets_) - 1; }
  // One part's members, in increasing order.
  [[nodiscard]] std::span<const Position> operator[](Index part) const {
    return members().subspan(offset(part), offset(part + 1) - offset(part));
  }
  // All members, part by part, and where each part starts among them.
  [[nodiscard]] std::span<const Position> members() const { return members_; }
  [[nodiscard]] Index offset(Index part) const { return offsets_[part]; }

 private:
  std::vector<Position> members_;
  std::vector<Index> offsets_;
};

}  // namespace sparsight
