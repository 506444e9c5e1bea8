// The features, pairs and triples that some cases held. Its size depends on the number of features
// alone, never on the number of cases.
#pragma once

#include <algorithm>
#include <bitset>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suites/report/coverage.h"

namespace opcert {

// Features are numbered from 0, for each op.
inline constexpr size_t kMaxFeatures = 256;
using FeatureIds = std::vector<size_t>;

class CoverageSet {
 public:
  // Adds every combination of one case's features.
  void Add(std::span<const size_t> features);
  CoverageSet& operator|=(const CoverageSet& other);

  // Repeat a feature to ask about a pair, or about one feature.
  bool Has(size_t a, size_t b, size_t c) const { return With(a, b)[c]; }
  Combinations Count() const;
  // Counts only combinations whose every smaller part is in `met`.
  Combinations CountReachableFrom(const CoverageSet& met) const;

  // In hex digits, a bit for each i >= j >= k that indexes `order`, with k running fastest.
  std::string Encode(const FeatureIds& order) const;
  // Throws InputError if `hex` does not fit `order`.
  void AddEncoded(std::string_view hex, const FeatureIds& order);

 private:
  using Mask = std::bitset<kMaxFeatures>;

  static size_t Index(size_t a, size_t b) {
    const size_t high = std::max(a, b);
    return high * (high + 1) / 2 + std::min(a, b);
  }

  // The features that were in one case with both.
  Mask With(size_t a, size_t b) const {
    return Index(a, b) < masks_.size() ? masks_[Index(a, b)] : Mask();
  }

  void Grow(size_t features);

  size_t features_ = 0;
  std::vector<Mask> masks_;
};

}  // namespace opcert
