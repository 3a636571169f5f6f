// The dual problems behind every gap. Let N be the penalty's norm, and let the peak of a vector t
// in signal space be the dual norm of its products with the atoms: the largest |d_j . t| / w_j for
// weighted l1, and the largest |D_g t| for groups.
//
//   primal                                  dual
//   min 1/2 |y - Dx|^2 + level N(x)         max t . y - 1/2 |t|^2  subject to peak(t) <= level
//   min N(x) subject to |y - Dx| <= level   max t . y - level |t|  subject to peak(t) <= 1
//
// At the optimum t is a multiple of the residual. A ridge is the same problem with sqrt(ridge) I
// appended to the atoms and zeros to y, so it only lengthens t. Under a sign constraint the peak
// counts positive products alone, and it never counts excluded atoms.
#pragma once

#include <algorithm>
#include <limits>

namespace sparsight {

// Any vector t bounds the minimum from below, once it is scaled to be feasible.
struct DualRay {
  double along_signal = 0;  // t . y
  double norm = 0;
  double peak = 0;

  // The best value of each dual along the ray.
  [[nodiscard]] double penalised_bound(double level) const {
    if (norm == 0) return 0;
    const double scale = std::clamp(along_signal / (norm * norm), 0.0, level / positive_peak());
    return scale * (along_signal - scale * norm * norm / 2);
  }
  [[nodiscard]] double constrained_bound(double level) const {
    return std::max(0.0, along_signal - level * norm) / positive_peak();
  }

 private:
  [[nodiscard]] double positive_peak() const {
    return std::max(peak, std::numeric_limits<double>::min());
  }
};

// The exact methods' limits, which depend on the output's precision, for the unit signal.
struct Precision {
  double optimality;  // tolerance of the optimality conditions, relative to the penalty
  double rounding;    // of a coefficient, relative to it
  double exact;       // the residual at which the path ends; a last step then removes it
  double orthogonal;  // the cosine below which a residual counts as orthogonal to an atom
  double gap;         // the largest relative gap of a converged code

  static const Precision& of(bool is_float) {
    static constexpr Precision kFloat{1e-6, 1.2e-7, 1e-6, 1e-6, 1e-4};
    static constexpr Precision kDouble{1e-11, 1e-12, 1e-11, 1e-9, 1e-8};
    return is_float ? kFloat : kDouble;
  }
};

// A penalised objective and its dual are sums of terms up to 1, so they differ by this much
// rounding.
inline constexpr double kObjectiveNoise = 1e-14;

}  // namespace sparsight
