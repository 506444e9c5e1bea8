// The facts about a case that a waiver's condition can name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generators/case/case.h"

namespace opcert {

// Both parts are empty for a field that the case lacks. `pad=same_upper` has both.
struct FieldValue {
  std::vector<double> numbers;
  std::string word;
};

// One run of a case, with defaults and automatic values resolved.
class CaseFields {
 public:
  CaseFields(const Op& op, const Params& params)
      : params_(params), signature_(op.describe(params)) {}

  FieldValue operator[](std::string_view name) const;

 private:
  FieldValue Automatic(std::string_view name) const;

  const Params& params_;
  Signature signature_;
};

// The keys of these ops, and the fields that are derived from them.
Schema FieldKeys(const std::vector<const CaseKind*>& kinds);

}  // namespace opcert
