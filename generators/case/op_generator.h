// What to try for one op: how to draw, fill, describe and simplify its cases.
#pragma once

#include <string_view>
#include <vector>

#include "generators/draw/dice.h"
#include "generators/draw/features.h"
#include "reference/op/op.h"

namespace opcert {

struct OpGenerator {
  std::string_view op;
  // Keys that shape the data, `data` among them.
  Schema data_keys;
  // Sets the op's keys to a valid case.
  void (*draw)(Dice& dice, Budget budget, Params& params);
  // Sets the data keys to something that can expose a fault in that case.
  void (*draw_data)(Dice& dice, const Signature& signature, Params& params);
  // Fills zeroed inputs. Values are rounded to their types afterwards.
  void (*fill)(const Params& params, const Signature& signature, Inputs& inputs);
  // Beyond flags and words, which are features by themselves.
  void (*features)(const Params& params, const Signature& signature, Features& features);
  // Steps that move several keys at once. They need not be valid. May be null.
  void (*simpler)(const Params& params, std::vector<Params>& steps) = nullptr;
  // Breaks a rule that ties keys together. May be null.
  void (*spoil)(Dice& dice, Params& params) = nullptr;
};

// An op, its generator, and every key that its case lines take.
struct CaseKind {
  const Op* op;
  OpGenerator generator;
  Schema keys;
};

const std::vector<CaseKind>& AllCaseKinds();
// Throws InputError for an unknown name.
const CaseKind& FindCaseKind(std::string_view op);

// The second value of a resizable key is under this prefix and its name.
inline constexpr std::string_view kThen = "then_";

}  // namespace opcert
