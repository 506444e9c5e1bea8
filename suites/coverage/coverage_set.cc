#include "suites/coverage/coverage_set.h"

#include <algorithm>
#include <bit>

#include "reference/input_error.h"
#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

constexpr std::string_view kDigits = "0123456789abcdef";

size_t DigitsFor(size_t n) { return (n * (n + 1) * (n + 2) / 6 + 3) / 4; }

size_t PairIndex(size_t a, size_t b) {
  const size_t high = std::max(a, b);
  return high * (high + 1) / 2 + std::min(a, b);
}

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

uint64_t CoverageSet::With(size_t a, size_t b, size_t word) const {
  const size_t index = PairIndex(a - word * kWordBits, b - word * kWordBits);
  return index < words_[word].size() ? words_[word][index] : 0;
}

bool CoverageSet::Has(size_t a, size_t b, size_t c) const {
  if (a < c) std::swap(a, c);
  if (b < c) std::swap(b, c);
  return With(a, b, c / kWordBits) >> c % kWordBits & 1;
}

void CoverageSet::Grow(size_t features) {
  features_ = std::max(features_, features);
  for (size_t word = 0; word * kWordBits < features_; ++word) {
    words_[word].resize(PairIndex(features_ - word * kWordBits, 0));
  }
}

void CoverageSet::Add(std::span<const size_t> features) {
  std::array<uint64_t, kWords> all = {};
  for (const size_t feature : features) {
    all[feature / kWordBits] |= uint64_t{1} << feature % kWordBits;
    if (feature >= features_) Grow(feature + 1);
  }
  for (size_t word = 0; word < kWords; ++word) {
    const size_t first = word * kWordBits;
    for (size_t i = 0; i < features.size() && all[word] != 0; ++i) {
      for (size_t j = 0; j <= i && features[i] >= first; ++j) {
        if (features[j] < first) continue;
        words_[word][PairIndex(features[i] - first, features[j] - first)] |= all[word];
      }
    }
  }
}

CoverageSet& CoverageSet::operator|=(const CoverageSet& other) {
  Grow(other.features_);
  for (size_t word = 0; word < kWords; ++word) {
    for (size_t i = 0; i < other.words_[word].size(); ++i) words_[word][i] |= other.words_[word][i];
  }
  return *this;
}

Combinations CoverageSet::Count() const { return CountReachableFrom(*this); }

Combinations CoverageSet::CountReachableFrom(const CoverageSet& met) const {
  Combinations count;
  for (size_t a = 0; a < features_; ++a) {
    count.features += Has(a, a, a);
    if (!met.Has(a, a, a)) continue;
    for (size_t b = 0; b < a; ++b) {
      count.pairs += Has(a, b, b) && met.Has(b, b, b);
      if (!met.Has(a, b, b)) continue;
      for (size_t word = 0; word * kWordBits < b; ++word) {
        const size_t below = std::min(kWordBits, b - word * kWordBits);
        const uint64_t thirds = With(a, b, word) & met.With(a, a, word) & met.With(b, b, word);
        count.triples += std::popcount(thirds << (kWordBits - below));
      }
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
