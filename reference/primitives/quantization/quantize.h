// Roundings to an integer type. Near a tie, both neighbours are right.
#pragma once

#include "reference/judge/tolerance.h"
#include "reference/program/value.h"

namespace opcert {

// x / scale + zero_point, rounded and saturated. All broadcast.
Value Quantize(const Value& x, const Value& scale, const Value& zero_point, ElementType type);

struct RequantizeOptions {
  ElementType type = ElementType::kS8;
  // The output keeps within both: the first in its own steps, the second as a real number.
  Interval steps = Interval::Anything();
  Interval real = Interval::Anything();
  // Whether a declared `requantization` holds it to that scheme, bit for bit.
  bool by_scheme = true;
};

// An integer sum times x_scale * w_scale / y_scale, plus the zero point. All broadcast.
Value Requantize(const Value& sum, const Value& x_scale, const Value& w_scale, const Value& y_scale,
                 const Value& zero_point, const RequantizeOptions& options);
// The least and the greatest output.
Interval RequantizedRange(const RequantizeOptions& options, double y_scale, double zero_point);

// No value unless `value` is the result of one of these.
Value ZeroPointOf(const Value& value);

}  // namespace opcert
