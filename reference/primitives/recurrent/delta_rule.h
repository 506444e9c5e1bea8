// A matrix that remembers values by their keys, as in Gated DeltaNet. At each step
//
//     S = exp(log_decay)·S;    S += key ⊗ rate·(value − keyᵀS);    output = queryᵀS
//
// A kernel may work in order or in chunks, and keeps S in its accumulator.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// All have the same leading axes.
struct DeltaRuleOperands {
  Value queries;     // [..., steps, depth]
  Value keys;        // [..., steps, depth]
  Value values;      // [..., steps, width]
  Value log_decays;  // [..., steps, 1]
  Value rates;       // [..., steps, 1]
  Value initial;     // [..., depth, width], or absent for zeros.
};

// Both are f32.
struct DeltaRuleResults {
  Value outputs;  // [..., steps, width]
  Value state;    // [..., depth, width]
};

DeltaRuleResults DeltaRule(const DeltaRuleOperands& operands);

}  // namespace opcert
