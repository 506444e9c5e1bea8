// Dynamic quantization: a scale that follows from the data, and elements that follow from the
// scale.
#pragma once

#include <string_view>

#include "reference/program/value.h"

namespace opcert {

// What quantized elements can be: values of an integer or a narrow float type, within ±top.
struct Codes {
  ElementType type;
  double top = Highest(type);
};

// With largest = m * 2^e and top = t * 2^f, where m and t are from 1 to below 2, every rule but the
// first gives 2^(e - f) or twice that, and at least 2^-127.
enum class ScaleRule : uint8_t {
  kRatio,      // largest / top
  kFloor,      // Never twice.
  kCeil,       // Twice if m > 1.
  kRatioCeil,  // Twice if m > t, so that nothing saturates.
  kEven,       // Twice if m rounds to 2 in the codes' type.
  kAnyPower    // Either.
};
// ratio, floor, ceil, rceil, even or any. Throws InputError for another word.
ScaleRule ParseScaleRule(std::string_view word);

struct ScaleOptions {
  ScaleRule rule = ScaleRule::kRatio;
  ElementType type = ElementType::kF32;  // A narrow float is rounded to nearest, and saturates.
  // A kernel may raise `largest` to this, to keep the scale from zero. If it is 0, the scale may
  // also be anything up to 1.
  double floor = 0;
};

// For elements whose greatest magnitude is `largest`.
Value ScaleFor(const Value& largest, const Codes& codes, const ScaleOptions& options);

// x / scale, rounded to nearest and saturated. Both broadcast. 0 stays 0 even if the scale is 0.
Value QuantizeSymmetric(const Value& x, const Value& scale, const Codes& codes);

// If this is an output, what is computed from it is judged given the kernel's own values of it.
Value AsReturned(const Value& x);
bool IsAsReturned(const Node& node);

}  // namespace opcert
