#include "reference/dense/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/dense/rows.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opcert::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Rows are mostly short, so wider vectors would leave most of the work to the tail.
using Lanes = hn::CappedTag<double, 4>;
using Lane = hn::CappedTag<double, 1>;

template <Terms kTerms, class Vector>
HWY_INLINE Vector AddTerm(Vector a, Vector b, Vector sum) {
  const Vector product = hn::Mul(a, b);
  if constexpr (kTerms == Terms::kSquares) return hn::MulAdd(product, product, sum);
  return hn::Add(sum, kTerms == Terms::kMagnitudes ? hn::Abs(product) : product);
}

// These take whole vectors of `d` from `i` on, and leave `i` at what remains.
template <Terms kTerms, class Tag>
HWY_INLINE void AddColumns(Tag d, std::span<const double> weights, const double* matrix,
                           std::span<double> out, size_t& i) {
  for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d)) {
    auto sum = hn::LoadU(d, &out[i]);
    for (size_t row = 0; row < weights.size(); ++row) {
      sum = AddTerm<kTerms>(hn::Set(d, weights[row]), hn::LoadU(d, matrix + row * out.size() + i),
                            sum);
    }
    hn::StoreU(sum, d, &out[i]);
  }
}

template <Terms kTerms, class Tag>
HWY_INLINE double DotPart(Tag d, std::span<const double> weights, const double* row, size_t& i) {
  auto sum = hn::Zero(d);
  for (; i + hn::Lanes(d) <= weights.size(); i += hn::Lanes(d)) {
    sum = AddTerm<kTerms>(hn::LoadU(d, &weights[i]), hn::LoadU(d, row + i), sum);
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

template <class Tag>
HWY_INLINE void AddDistances(Tag d, std::span<const double> row, double centre,
                             const DistanceWeights& weights, size_t& i, DistanceSums& sums) {
  auto first = hn::Zero(d);
  auto second = first;
  auto squared = first;
  for (; i + hn::Lanes(d) <= row.size(); i += hn::Lanes(d)) {
    const auto distance = hn::Abs(hn::Sub(hn::LoadU(d, &row[i]), hn::Set(d, centre)));
    first = hn::MulAdd(distance, hn::LoadU(d, weights.first + i), first);
    second = hn::MulAdd(distance, hn::LoadU(d, weights.second + i), second);
    squared = hn::MulAdd(hn::Mul(distance, distance), hn::LoadU(d, weights.squared + i), squared);
  }
  sums.first += hn::GetLane(hn::SumOfLanes(d, first));
  sums.second += hn::GetLane(hn::SumOfLanes(d, second));
  sums.squared += hn::GetLane(hn::SumOfLanes(d, squared));
}

template <class Tag>
HWY_INLINE double LossPart(Tag d, std::span<const double> terms, double scale, size_t& i) {
  auto loss = hn::Zero(d);
  for (; i + hn::Lanes(d) <= terms.size(); i += hn::Lanes(d)) {
    const auto scaled = hn::Mul(hn::LoadU(d, &terms[i]), hn::Set(d, scale));
    loss = hn::Add(loss, hn::Sub(hn::Round(scaled), scaled));
  }
  return hn::GetLane(hn::SumOfLanes(d, loss));
}

template <Terms kTerms>
void AddRowsOf(std::span<const double> weights, const double* matrix, std::span<double> out) {
  size_t i = 0;
  AddColumns<kTerms>(Lanes(), weights, matrix, out, i);
  AddColumns<kTerms>(Lane(), weights, matrix, out, i);
}

template <Terms kTerms>
void DotRowsOf(std::span<const double> weights, const double* matrix, std::span<double> out) {
  for (double& sum : out) {
    size_t i = 0;
    sum = DotPart<kTerms>(Lanes(), weights, matrix, i);
    sum += DotPart<kTerms>(Lane(), weights, matrix, i);
    matrix += weights.size();
  }
}

}  // namespace

void AddRows(Terms terms, std::span<const double> weights, const double* matrix,
             std::span<double> out) {
  (terms == Terms::kProducts     ? AddRowsOf<Terms::kProducts>
   : terms == Terms::kMagnitudes ? AddRowsOf<Terms::kMagnitudes>
                                 : AddRowsOf<Terms::kSquares>)(weights, matrix, out);
}

void DotRows(Terms terms, std::span<const double> weights, const double* matrix,
             std::span<double> out) {
  (terms == Terms::kProducts     ? DotRowsOf<Terms::kProducts>
   : terms == Terms::kMagnitudes ? DotRowsOf<Terms::kMagnitudes>
                                 : DotRowsOf<Terms::kSquares>)(weights, matrix, out);
}

DistanceSums SumDistances(std::span<const double> row, double centre,
                          const DistanceWeights& weights) {
  DistanceSums sums{};
  size_t i = 0;
  AddDistances(Lanes(), row, centre, weights, i, sums);
  AddDistances(Lane(), row, centre, weights, i, sums);
  return sums;
}

double RoundingLoss(std::span<const double> terms, double scale) {
  size_t i = 0;
  const double loss = LossPart(hn::ScalableTag<double>(), terms, scale, i);
  return loss + LossPart(Lane(), terms, scale, i);
}

}  // namespace opcert::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert {

HWY_EXPORT(AddRows);
HWY_EXPORT(DotRows);
HWY_EXPORT(SumDistances);
HWY_EXPORT(RoundingLoss);

void AddRows(Terms terms, std::span<const double> weights, const double* matrix,
             std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(AddRows)(terms, weights, matrix, out);
}

void DotRows(Terms terms, std::span<const double> weights, const double* matrix,
             std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(DotRows)(terms, weights, matrix, out);
}

DistanceSums SumDistances(std::span<const double> row, double centre,
                          const DistanceWeights& weights) {
  return HWY_DYNAMIC_DISPATCH(SumDistances)(row, centre, weights);
}

double RoundingLoss(std::span<const double> terms, double scale) {
  return HWY_DYNAMIC_DISPATCH(RoundingLoss)(terms, scale);
}

}  // namespace opcert
#endif
