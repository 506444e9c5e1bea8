// What a backend is asked to do: tensors and resolved attributes, without data.
//
// An op describes invalid parameters too, as well as it can, because the `invalid` suite hands them
// to backends. So a broken rule is recorded, never thrown.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/op/params.h"
#include "reference/tensor/tensor.h"

namespace opcert {

using Attributes = std::vector<std::pair<std::string_view, Setting>>;

// Of a case, in all its tensors.
inline constexpr int64_t kMaxElements = int64_t{1} << 34;
inline constexpr int64_t kMaxWork = int64_t{1} << 45;
// Up to these, with outputs counted four times for their tolerances, the oracle can hold a case at
// once, and every element is judged.
inline constexpr int64_t kMaxWholeElements = int64_t{1} << 28;
inline constexpr int64_t kMaxWholeWork = int64_t{1} << 37;

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  Attributes attributes;
  // Singular names of the axes of the first input and output, for explanations.
  std::vector<std::string_view> axes;
  int64_t reduction = 1;  // Terms that meet in one output.
  int64_t work = 0;       // Roughly, multiply-adds.

  // The first broken rule: its message with the blanks left in, which identifies it, and filled.
  std::string_view broken_rule;
  std::string complaint;

  bool Valid() const { return broken_rule.empty(); }

  template <class... Args>
  bool Require(bool holds, const char* rule, const Args&... args) {
    if (!holds && Valid()) {
      broken_rule = rule;
      complaint = fmt::vformat(rule, fmt::make_format_args(args...));
    }
    return holds;
  }

  // The shape under `key`, whose sizes must be positive. A wrong rank throws InputError, since
  // there is then nothing to hand to a backend.
  const Shape& RequireShape(const Params& params, std::string_view key, size_t min_rank,
                            size_t max_rank);
  // The value under `key`, which must be at least 1. Returns 1 in place of a bad one.
  int64_t RequirePositive(const Params& params, std::string_view key);
  // The axis under "axis", counted from the front. Returns 0 in place of a bad one.
  size_t RequireAxis(const Params& params, size_t rank);

  const TensorSpec* FindInput(std::string_view name) const;
  int64_t InputElements() const;
  int64_t OutputElements() const;
  bool WithinLimits() const;
  bool FitsWhole() const;
};

// batch, channel, and as many of plane, row and column as the rank has room for.
std::vector<std::string_view> ImageAxes(size_t rank);
// Outer axes, then row and column.
std::vector<std::string_view> MatrixAxes(size_t rank);

}  // namespace opcert
