// The features, pairs and triples that some cases held. Its size depends on the number of features
// alone, never on the number of cases.
#pragma once

#include <array>
#include <cstdint>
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
  bool Has(size_t a, size_t b, size_t c) const;
  Combinations Count() const;
  // Counts only combinations whose every smaller part is in `met`.
  Combinations CountReachableFrom(const CoverageSet& met) const;

  // In hex digits, a bit for each i >= j >= k that indexes `order`, with k running fastest.
  std::string Encode(const FeatureIds& order) const;
  // Throws InputError if `hex` does not fit `order`.
  void AddEncoded(std::string_view hex, const FeatureIds& order);

 private:
  static constexpr size_t kWordBits = 64;
  static constexpr size_t kWords = kMaxFeatures / kWordBits;

  // One word of the features that were in a case with both. It is kept only if `a` and `b` are
  // no lower than that word's first feature, so a triple is found under its two highest.
  uint64_t With(size_t a, size_t b, size_t word) const;
  void Grow(size_t features);

  size_t features_ = 0;
  std::array<std::vector<uint64_t>, kWords> words_;
};

}  // namespace opcert
