// The error of a sum of any order, for the primitives that meet its terms one at a time.
#pragma once

#include <algorithm>
#include <cmath>

#include "reference/primitives/elementwise/elementwise.h"

namespace opcert {

class RunningSum {
 public:
  void Add(const Uncertain& term) {
    if (term.value == 0 && term.error.IsExact(0)) return;
    ++count_;
    anything_ = anything_ || term.error.IsAnything();
    if (!std::isfinite(term.value)) return;
    unbounded_ = unbounded_ || term.error.HasNoBound();
    magnitude_ += std::abs(term.value);
    if (term.error.HasNoBound()) return;
    carried_ += term.error.About(term.value);
    total_ += term.value;
    granule_ = std::min(granule_, Granule(term.value));
  }

  // `coherence` is Arithmetic::Coherence of the terms.
  Error Total(const Arithmetic& arithmetic, ElementType type, double value,
              double coherence) const {
    const double most = magnitude_ + carried_.radius;
    if (anything_ || (IsFloat(type) ? arithmetic.MayOverflow(most) : !HoldsWhole(type, 0, most))) {
      return Error::Anything();
    }
    if (!std::isfinite(value)) return unbounded_ ? Error::Anything() : arithmetic.Nonfinite(value);
    if (unbounded_) return Error::Unbounded();
    const bool exact = carried_.radius == 0 && arithmetic.SumsExactly(granule_, magnitude_);
    if (!IsFloat(type)) return Error::Around(value, carried_);
    const double partial = LargestPartial(total_, magnitude_) + carried_.Likely();
    const auto& named = arithmetic.declared.named_intermediates;
    Spread spread = carried_;
    if (!exact) spread += arithmetic.Summing({arithmetic.Depth(count_), most, partial, coherence});
    // An atomic addition, or a scan that keeps its total in the output, rounds after every term.
    // That is far coarser than a rounding between primitives, so it has to be declared by name.
    if (const auto parts_format = named.find(Intermediate::kPartialSums);
        parts_format != named.end() && parts_format->second != kF64 && count_ > 1) {
      const Spread parts = arithmetic.SummingParts({static_cast<double>(count_), most, partial});
      spread += std::isnan(parts.variance) ? parts : Spread::Worst(parts.radius);
    }
    return FromSum(value, spread);
  }

 private:
  int64_t count_ = 0;
  double total_ = 0;
  double magnitude_ = 0;
  double granule_ = kInfinity;
  Spread carried_;
  bool anything_ = false;
  bool unbounded_ = false;
};

}  // namespace opcert
