// The words in which variants are written: `kOutColumns % 8 == 7`, `Tail(kColumnAxis, 8)`.
#pragma once

#include "backends/calibration/variant.h"

namespace opcert::calibration {

using enum kernels::OpKind;
using kernels::Layout;

struct Measure {
  const char* name;
  int64_t (*of)(const Job& job);
  int64_t modulus = 0;
};

constexpr Measure operator%(Measure measure, int64_t modulus) {
  return {measure.name, measure.of, modulus};
}
Condition operator==(Measure measure, int64_t value);
Condition operator!=(Measure measure, int64_t value);
Condition operator>(Measure measure, int64_t value);
Condition operator<(Measure measure, int64_t value);

#define OPCERT_MEASURE(name, text, value)               \
  inline constexpr Measure name {                       \
    text, [](const Job& j) -> int64_t { return value; } \
  }
OPCERT_MEASURE(kRank, "rank", std::ssize(j.p.x.shape));
OPCERT_MEASURE(kElements, "elements", j.p.x.Count());
OPCERT_MEASURE(kBatch, "batch", j.p.x.shape[0]);
OPCERT_MEASURE(kChannels, "channels", Job::Size(j.p.x, 1));
OPCERT_MEASURE(kGroups, "groups", j.p.groups);
OPCERT_MEASURE(kGroupChannels, "channels in a group", Job::Size(j.p.x, 1) / j.p.groups);
OPCERT_MEASURE(kFilters, "filters in a group", Job::Size(j.p.y, 1) / j.p.groups);
OPCERT_MEASURE(kOutChannels, "output channels", Job::Size(j.p.y, 1));
OPCERT_MEASURE(kOutRows, "output rows", Job::Size(j.p.y, -2));
OPCERT_MEASURE(kOutColumns, "output columns", Job::Size(j.p.y, -1));
OPCERT_MEASURE(kOutPixels, "output pixels", j.p.y.Count(2));
OPCERT_MEASURE(kMatrices, "matrices", j.p.y.Count(0, j.p.y.shape.size() - 2));
OPCERT_MEASURE(kTerms, "terms", j.Reduction());
OPCERT_MEASURE(kLines, "lines", j.p.x.Count() / j.Reduction());
OPCERT_MEASURE(kInner, "elements after the axis", j.p.x.Count(j.p.axis + 1));
OPCERT_MEASURE(kStride, "larger stride", std::max(j.p.stride[0], j.p.stride[1]));
OPCERT_MEASURE(kColumnStride, "column stride", j.p.stride[1]);
OPCERT_MEASURE(kDilation, "larger dilation", std::max(j.p.dilation[0], j.p.dilation[1]));
OPCERT_MEASURE(kColumnDilation, "column dilation", j.p.dilation[1]);
OPCERT_MEASURE(kPadding, "padding", j.p.pad[0] + j.p.pad[1] + j.p.pad[2] + j.p.pad[3]);
OPCERT_MEASURE(kLeftPad, "left pad", j.p.pad[1]);
OPCERT_MEASURE(kBottomPad, "bottom pad", j.p.pad[2]);
OPCERT_MEASURE(kRightPad, "right pad", j.p.pad[3]);
OPCERT_MEASURE(kBlock, "block", j.p.block);
OPCERT_MEASURE(kSparse, "sparse", j.p.sparse);
OPCERT_MEASURE(kWeightScales, "weight scales", std::ssize(j.w_scale));
OPCERT_MEASURE(kQueries, "queries", j.p.x.shape[2]);
OPCERT_MEASURE(kKeyHeads, "key heads", j.p.key.shape[1]);
OPCERT_MEASURE(kHeadsPerKey, "heads for a key head", j.p.x.shape[1] / j.p.key.shape[1]);
OPCERT_MEASURE(kDepth, "head size", j.p.x.shape[3]);
#undef OPCERT_MEASURE

// OPCERT_IF("has a bias", j.p.bias) is a condition on the job j; OPCERT_DO(...) changes j.
#define OPCERT_IF(text, ...)                                                            \
  Condition {                                                                           \
    text, [=]([[maybe_unused]] const Job& j) { return static_cast<bool>(__VA_ARGS__); } \
  }
#define OPCERT_DO(...) [=]([[maybe_unused]] Job& j) { __VA_ARGS__; }

Condition TypeIs(Type type);
Condition LayoutIs(Layout layout);
Condition KernelIs(int64_t rows, int64_t columns);
Condition Float();  // And so are the weights.
Condition Narrow16();
Condition Integer();
Condition WeightOnly();
Condition FourBit();
Condition HasBias();
Condition HasActivation();
Condition Affine();
Condition Depthwise();
Condition SamePadding();
Condition Causal();
Condition WinogradEligible();

inline constexpr int64_t kBatchAxis = 0;
inline constexpr int64_t kChannelAxis = 1;
inline constexpr int64_t kRowAxis = -2;
inline constexpr int64_t kColumnAxis = -1;

// `words` is what a report must say, as a regular expression.
Region First(int64_t axis, const char* words = "");
Region Last(int64_t axis, const char* words = "");
Region From(int64_t axis, int64_t first, const char* words = "");
// What is left after the whole blocks along an axis, or of all outputs.
Region Tail(int64_t axis, int64_t block, const char* words = "");
Region FlatTail(int64_t block);
Region LastGroup();

void Fill(Values& values, double value);
void RoundAll(Values& values, Format format);
// Every run of `length` values becomes a copy of the first.
void RepeatFirst(Values& values, int64_t length);
// Element i takes the value of element `source(i)`, which wraps round.
void Reindex(Values& values, const std::function<int64_t(int64_t)>& source);
// Sets an input channel of every group to the value that means zero.
void LoseChannel(Job& job, int64_t channel_in_group);
void LeaveUnwritten(Job& job);
void LoseBias(Job& job);
void SkipActivation(Job& job);
Change LoseTail(int64_t block);
Change RoundOperands(Format format);
Change RoundBy(Rounding rounding);

}  // namespace opcert::calibration
