#include "suites/coverage/coverage_set.h"

#include <array>

#include "reference/input_error.h"
#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

constexpr std::string_view kDigits = "0123456789abcdef";

size_t DigitsFor(size_t n) { return (n * (n + 1) * (n + 2) / 6 + 3) / 4; }

template <class Visit>
void ForEachBit(const FeatureIds& order, Visit visit) {
  size_t bit = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) {
      for (size_t k = 0; k <= j; ++k) visit(bit++, order[i], order[j], order[k]);
    }
  }
}

}  // namespace

void CoverageSet::Grow(size_t features) {
  features_ = std::max(features_, features);
  masks_.resize(Index(features_, 0));
}

void CoverageSet::Add(std::span<const size_t> features) {
  Mask all;
  for (const size_t feature : features) {
    all.set(feature);
    if (feature >= features_) Grow(feature + 1);
  }
  for (size_t i = 0; i < features.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) masks_[Index(features[i], features[j])] |= all;
  }
}

CoverageSet& CoverageSet::operator|=(const CoverageSet& other) {
  Grow(other.features_);
  for (size_t i = 0; i < other.masks_.size(); ++i) masks_[i] |= other.masks_[i];
  return *this;
}

Combinations CoverageSet::Count() const { return CountReachableFrom(*this); }

Combinations CoverageSet::CountReachableFrom(const CoverageSet& met) const {
  Combinations count;
  for (size_t a = 0; a < features_; ++a) {
    count.features += Has(a, a, a);
    if (!met.Has(a, a, a)) continue;
    Mask below;
    for (size_t b = 0; b < a; below.set(b++)) {
      count.pairs += Has(a, b, b) && met.Has(b, b, b);
      if (!met.Has(a, b, b)) continue;
      const Mask thirds = With(a, b) & met.With(a, a) & met.With(b, b) & below;
      count.triples += static_cast<int64_t>(thirds.count());
    }
  }
  return count;
}

std::string CoverageSet::Encode(const FeatureIds& order) const {
  std::string hex(DigitsFor(order.size()), '\0');
  ForEachBit(order, [&](size_t bit, size_t a, size_t b, size_t c) {
    if (Has(a, b, c)) hex[bit / 4] = static_cast<char>(hex[bit / 4] | 1 << bit % 4);
  });
  for (char& digit : hex) digit = kDigits[digit];
  return hex;
}

void CoverageSet::AddEncoded(std::string_view hex, const FeatureIds& order) {
  if (hex.size() != DigitsFor(order.size()) ||
      hex.find_first_not_of(kDigits) != std::string_view::npos) {
    throw InputError("a report's coverage sets do not fit its features");
  }
  ForEachBit(order, [&](size_t bit, size_t a, size_t b, size_t c) {
    if (kDigits.find(hex[bit / 4]) >> bit % 4 & 1) Add(std::array{a, b, c});
  });
}

}  // namespace opcert
