#include "reference/bounds/weights.h"

namespace opcert {

WeightRule::WeightRule(const Arithmetic& arithmetic, std::span<const double> scores)
    : arithmetic_(arithmetic),
      count_(static_cast<double>(scores.size())),
      log_count_(std::log(count_)),
      // A fast exp errs by 2 ulps more for each unit of its argument.
      per_gap_(arithmetic.declared.math == Math::kPrecise ? 3 : 7),
      narrowed_gap_(arithmetic.Narrowing(arithmetic.declared.Narrowed(Intermediate::kScores))) {
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > maximum)) continue;
    maximum = scores[i];
    top = i;
    ++rises_;
  }
  // Kernels walk a row in either direction.
  double highest = -kInfinity;
  for (size_t i = scores.size(); arithmetic.declared.online_softmax && i-- > top;) {
    rises_ += scores[i] > highest;
    highest = std::max(highest, scores[i]);
  }
}

Spread WeightRule::Rescaling(double depth) const {
  if (!arithmetic_.declared.online_softmax) return {};
  const double each = 3 * arithmetic_.u_sum;
  return {depth * each, depth * each * each / 9, std::min(depth, rises_) * each};
}

Spread WeightRule::Normalizing() const {
  return Spread::Smooth(16 * arithmetic_.u_sum + arithmetic_.u_division) +
         arithmetic_.Narrowing(arithmetic_.declared.Narrowed(Intermediate::kStatistics));
}

bool WeightRule::MayOverflow(double largest_score, double value) const {
  const double most = std::exp(3 * (std::abs(largest_score) + log_count_) * arithmetic_.u);
  return arithmetic_.MayOverflow(most * std::max(count_, 4.0) * std::max(value, 1.0));
}

}  // namespace opcert
