// A case: a small value that says everything needed to run one test again.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generators/case/op_generator.h"

namespace opcert {

struct Case {
  explicit Case(const CaseKind& of_kind) : kind(&of_kind), params(of_kind.keys) {}

  const Op& Definition() const { return *kind->op; }
  Signature Describe() const { return kind->op->describe(params); }
  // What its first type key names; without one, the type of its first input.
  ElementType MainType() const;
  // What its weight type key names, if that is set; otherwise the main type.
  ElementType WeightType() const;
  bool ExpectsRefusal() const { return params.Word("expect") == "invalid"; }
  // The parameters of a second run of the same created op, if the case asks for one.
  std::optional<Params> SecondRun() const;

  bool operator==(const Case&) const = default;

  const CaseKind* kind;
  Params params;
  // Tensors given in full, or as one value for all, in logical order. For an output these are
  // golden values, and NaN leaves an element open.
  std::map<std::string, std::vector<double>, std::less<>> values;
};

// Throws InputError, naming the cause, unless the case can be run. Rounds its values to their
// types.
void Validate(Case& test);
bool Runnable(Case& test);

// Both throw InputError: for a scale that is out of range, and for a name that no tensor has.
void CheckScale(std::string_view name, double scale);
const TensorSpec& TensorNamed(const Signature& signature, std::string_view name);

// The float inputs, by their places, of which `special` takes one.
std::vector<size_t> InputsForSpecials(const CaseKind& kind, const Signature& signature);

// 1 for an op without groups.
int64_t GroupCount(const Params& params);

Features FeaturesOf(const Case& test, const Signature& signature);

}  // namespace opcert
