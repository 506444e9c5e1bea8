// Arithmetic::Coherence for each of a primitive's sums.
#pragma once

#include "reference/bounds/frame.h"

namespace opcert {

// Measuring every sum costs more than the oracle itself, so two stand for all until an alarm has
// to be confirmed.
class Coherences {
 public:
  using TermsOf = std::function<std::vector<double>(int64_t sum)>;

  // `topic` tells a node's kinds of sums apart. Each of the `sums` has at most `length` terms.
  Coherences(Frame& frame, const Node* node, char topic, int64_t sums, int64_t length,
             const TermsOf& terms_of) {
    if (length <= Arithmetic::kShortSum) return;
    const auto measure = [&] {
      const auto of = [&](int64_t sum) { return frame.arithmetic.Coherence(terms_of(sum)); };
      if (!frame.Thorough()) return std::vector{std::max(of(sums / 2), sums > 1 ? of(0) : 0)};
      std::vector<double> each(sums);
      for (int64_t sum = 0; sum < sums; ++sum) each[sum] = of(sum);
      return each;
    };
    const std::string key = {topic, frame.Thorough() ? '+' : '-',
                             static_cast<char>(frame.declared.accumulator.digits)};
    measured_ = frame.Note(node, key, measure);
  }

  double operator[](size_t sum) const {
    return measured_.empty() ? 0 : measured_[measured_.size() == 1 ? 0 : sum];
  }

 private:
  std::span<const double> measured_;
};

}  // namespace opcert
