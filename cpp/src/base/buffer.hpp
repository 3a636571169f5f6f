#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>

#include "sparsight/views.hpp"

namespace sparsight {

inline constexpr Index kCacheLine = 64;

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

// Memory aligned to a cache line, on huge pages when it is large.
void* allocate_aligned(Index bytes);
void free_aligned(void* memory);

// Aligned storage that is not initialised and never shrinks: a workspace allocated once.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index count) { reserve(count); }

  // Makes room for `count` elements. Growing discards the contents.
  T* reserve(Index count) {
    if (count > capacity_) {
      data_.reset(static_cast<T*>(allocate_aligned(count * Index{sizeof(T)})));
      capacity_ = count;
    }
    return data();
  }

  // Makes room for more elements than there is now, and keeps the contents.
  void grow(Index count) {
    Buffer larger(count);
    std::copy_n(data(), capacity_, larger.data());
    *this = std::move(larger);
  }

  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] Index capacity() const { return capacity_; }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }

 private:
  struct Free {
    void operator()(T* memory) const { free_aligned(memory); }
  };
  std::unique_ptr<T, Free> data_;
  Index capacity_ = 0;
};

}  // namespace sparsight
