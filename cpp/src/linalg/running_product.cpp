#include "linalg/running_product.hpp"

#include "linalg/rows.hpp"

namespace sparsight {

template <class T>
RunningProduct<T>::RunningProduct(const double* values, Index rows, Index cols, Index row_step,
                                  Index column_step)
    : row_norms_(rows) {
  std::vector<double> row(cols);
  const auto read = [&](Index i) {
    for (Index j = 0; j < cols; ++j) row[j] = values[i * row_step + j * column_step];
    return row.data();
  };
  exact_ = {rows, cols, [&](Index i, T* to) { Panels<T>::convert(read(i), cols, 1, to); }};
  unit_rows_ = {rows, cols, [&](Index i, PackedInt16* to) {
                  const double norm = std::sqrt(squared_norm(read(i), cols));
                  row_norms_[i] = static_cast<T>(norm);
                  Panels<PackedInt16>::convert(row.data(), cols, norm > 0 ? 1 / norm : 0, to);
                }};
}

template <class T>
typename RunningProduct<T>::Lane RunningProduct<T>::make_lane() const {
  const std::vector<T> in(round_up(exact_.cols(), kPadding));
  return {in, std::vector<T>(round_up(exact_.rows(), kPadding)), in};
}

template <class T>
void RunningProduct<T>::run(std::span<Lane* const> lanes, bool exact, Scratch& scratch) const {
  if (exact_.cols() == 0) return;
  if (exact) {
    run_exactly(lanes, scratch);
  } else {
    run_on_changes(lanes, scratch);
  }
}

template <class T>
void RunningProduct<T>::run_exactly(std::span<Lane* const> lanes, Scratch& scratch) const {
  const Index count = std::ssize(lanes);
  T* in = scratch.in.reserve(count * exact_.in_stride());
  T* out = scratch.out.reserve(count * exact_.out_stride());
  for (Index i = 0; i < count; ++i) {
    std::copy_n(lanes[i]->in.data(), exact_.cols(), in + i * exact_.in_stride());
    lanes[i]->last_in = lanes[i]->in;
  }
  exact_.multiply(in, count, out);
  for (Index i = 0; i < count; ++i) {
    std::copy_n(out + i * exact_.out_stride(), exact_.rows(), lanes[i]->out.data());
  }
}

template <class T>
void RunningProduct<T>::run_on_changes(std::span<Lane* const> lanes, Scratch& scratch) const {
  const Index count = std::ssize(lanes);
  const Index cols = exact_.cols();
  T* change = scratch.in.reserve(cols);
  PackedInt16* changes = scratch.changes.reserve(count * unit_rows_.in_stride());
  float* products = scratch.products.reserve(count * unit_rows_.out_stride());
  scratch.norms.resize(count);
  for (Index i = 0; i < count; ++i) {
    const T* in = lanes[i]->in.data();
    T* last = lanes[i]->last_in.data();
    for (Index j = 0; j < cols; ++j) change[j] = in[j] - std::exchange(last[j], in[j]);
    const double norm = scratch.norms[i] = std::sqrt(squared_norm(change, cols));
    Panels<PackedInt16>::convert(change, cols, norm > 1e-30 ? 1 / norm : 0,
                                 changes + i * unit_rows_.in_stride());
  }
  unit_rows_.multiply(changes, count, products);
  for (Index i = 0; i < count; ++i) {
    const float* unit = products + i * unit_rows_.out_stride();
    const auto norm = static_cast<T>(scratch.norms[i]);
    T* out = lanes[i]->out.data();
    for (Index j = 0; j < exact_.rows(); ++j) out[j] += norm * row_norms_[j] * unit[j];
  }
}

template class RunningProduct<float>;
template class RunningProduct<double>;

}  // namespace sparsight
