#include "backends/calibration/vocabulary.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace opcert::calibration {
namespace {

Condition Compare(Measure measure, const char* relation, int64_t value,
                  bool (*holds)(int64_t, int64_t)) {
  std::string text = measure.name;
  if (measure.modulus) text += " % " + std::to_string(measure.modulus);
  return {text + relation + std::to_string(value), [=](const Job& job) {
            const int64_t measured = measure.of(job);
            return holds(measure.modulus ? measured % measure.modulus : measured, value);
          }};
}

}  // namespace

Condition operator==(Measure measure, int64_t value) {
  return Compare(measure, " = ", value, [](int64_t a, int64_t b) { return a == b; });
}

Condition operator!=(Measure measure, int64_t value) {
  return Compare(measure, " != ", value, [](int64_t a, int64_t b) { return a != b; });
}

Condition operator>(Measure measure, int64_t value) {
  return Compare(measure, " > ", value, [](int64_t a, int64_t b) { return a > b; });
}

Condition operator<(Measure measure, int64_t value) {
  return Compare(measure, " < ", value, [](int64_t a, int64_t b) { return a < b; });
}

Condition TypeIs(Type type) {
  constexpr std::array kNames = {"f32", "f16", "bf16", "u8", "s8"};
  return OPCERT_IF(kNames.at(static_cast<size_t>(type)), j.p.x.type == type);
}

Condition LayoutIs(Layout layout) {
  constexpr std::array kNames = {"nchw", "nhwc", "nc4hw4"};
  return OPCERT_IF(kNames.at(static_cast<size_t>(layout)), j.p.x.layout == layout);
}

Condition KernelIs(int64_t rows, int64_t columns) {
  return OPCERT_IF(std::to_string(rows) + "x" + std::to_string(columns),
                   j.p.kernel[0] == rows && j.p.kernel[1] == columns);
}

Condition Float() { return OPCERT_IF("float", IsFloat(j.p.x.type) && !j.p.w_scale); }
Condition Narrow16() {
  return OPCERT_IF("16-bit output", j.p.y.type == Type::kF16 || j.p.y.type == Type::kBf16);
}
Condition Integer() { return OPCERT_IF("integer", !IsFloat(j.p.x.type)); }
Condition WeightOnly() { return OPCERT_IF("weight-only", IsFloat(j.p.x.type) && j.p.w_scale); }
Condition FourBit() {
  return OPCERT_IF("4-bit weights", j.p.w.type == Type::kU4 || j.p.w.type == Type::kS4);
}
Condition HasBias() { return OPCERT_IF("bias", j.p.bias); }
Condition HasActivation() {
  return OPCERT_IF("activation", std::string_view(opcert_word(j.call, "act")).starts_with("relu"));
}
Condition Affine() { return OPCERT_IF("affine", j.p.gamma); }
Condition Depthwise() {
  return OPCERT_IF("depthwise", j.p.groups > 1 && j.p.groups == j.p.x.shape[1]);
}
Condition SamePadding() {
  return OPCERT_IF("SAME", std::string_view(opcert_word(j.call, "pad_mode")).starts_with("same"));
}
Condition Causal() { return OPCERT_IF("causal", j.p.causal != kernels::Causal::kNone); }
Condition WinogradEligible() {
  return OPCERT_IF("float 3x3 with stride and dilation 1",
                   !j.p.w_scale && j.p.kernel[0] == 3 && j.p.kernel[1] == 3 && kStride.of(j) == 1 &&
                       kDilation.of(j) == 1);
}

Region First(int64_t axis, const char* words) {
  return {words, [=](const Job& job, int64_t i) { return job.Coordinate(i, axis) == 0; }};
}

Region Last(int64_t axis, const char* words) {
  return {words, [=](const Job& job, int64_t i) {
            return job.Coordinate(i, axis) == Job::Size(job.p.y, axis) - 1;
          }};
}

Region From(int64_t axis, int64_t first, const char* words) {
  return {words, [=](const Job& job, int64_t i) { return job.Coordinate(i, axis) >= first; }};
}

Region Tail(int64_t axis, int64_t block, const char* words) {
  return {words, [=](const Job& job, int64_t i) {
            return job.Coordinate(i, axis) >= Job::Size(job.p.y, axis) / block * block;
          }};
}

Region FlatTail(int64_t block) {
  return {"", [=](const Job& job, int64_t i) { return i >= job.p.y.Count() / block * block; }};
}

Region LastGroup() {
  return {"group", [](const Job& job, int64_t i) {
            return job.Coordinate(i, kChannelAxis) / kFilters.of(job) == job.p.groups - 1;
          }};
}

void Fill(Values& values, double value) { std::fill(values.begin(), values.end(), value); }

void RoundAll(Values& values, Format format) {
  for (double& value : values) value = format(value);
}

void RepeatFirst(Values& values, int64_t length) {
  Reindex(values, [=](int64_t i) { return i % length; });
}

void Reindex(Values& values, const std::function<int64_t(int64_t)>& source) {
  const Values old = values;
  for (int64_t i = 0; i < std::ssize(old); ++i) values[i] = old[source(i) % old.size()];
}

void LoseChannel(Job& job, int64_t channel_in_group) {
  const int64_t area = job.p.x.Count(2);
  const int64_t channels = kGroupChannels.of(job);
  for (int64_t i = 0; i < std::ssize(job.x); ++i) {
    if (i / area % channels == channel_in_group)
      job.x[i] = job.p.x_zero_point ? job.x_zero_point[0] : 0;
  }
}

void LeaveUnwritten(Job& job) { job.stores = false; }

void LoseBias(Job& job) { job.bias.clear(); }

void SkipActivation(Job& job) {
  job.p.clamp_low = -INFINITY;
  job.p.clamp_high = INFINITY;
}

Change LoseTail(int64_t block) { return OPCERT_DO(j.method.whole_blocks = block); }

Change RoundOperands(Format format) {
  return [=](Job& job) {
    for (Values* values : {&job.x, &job.w, &job.key, &job.value}) RoundAll(*values, format);
  };
}

Change RoundBy(Rounding rounding) { return OPCERT_DO(j.method.rounding = rounding); }

}  // namespace opcert::calibration
