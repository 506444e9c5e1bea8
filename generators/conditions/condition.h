// Conditions on a case, such as "stride.w > k.w and type in [f16, bf16]", and the facts that they
// can name. docs/expressions.md lists those.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "generators/case/case.h"
#include "generators/conditions/expression.h"

namespace opcert {

inline constexpr std::string_view kOpField = "op";

// One run of a case, with defaults and automatic values resolved.
class CaseFields : public Bindings {
 public:
  CaseFields(const Op& op, const Params& params) : CaseFields(FindCaseKind(op.name), params) {}
  CaseFields(const CaseKind& kind, const Params& params)
      : kind_(kind), params_(params), signature_(kind.op->describe(params)) {}

  FieldValue operator[](std::string_view name) const override;
  const Signature& Described() const { return signature_; }

 private:
  Setting Automatic(std::string_view name) const;

  const CaseKind& kind_;
  const Params& params_;
  Signature signature_;
};

// The keys of these ops, their outputs, and the fields that their generators declare.
Schema FieldKeys(const std::vector<const CaseKind*>& kinds);

// For a text that may name those.
Scope ScopeOf(const Schema& keys);

using Condition = std::function<bool(const CaseFields&)>;

// `keys` are the fields that it may name. Throws InputError, naming the cause.
Condition ParseCondition(std::string_view text, const Schema& keys);

}  // namespace opcert
