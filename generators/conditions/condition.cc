#include "generators/conditions/condition.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "generators/draw/schedule.h"
#include "reference/input_error.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

constexpr std::string_view kReduction = "reduction";
// An op without a spec names its outputs only in the signature of a case, and a flag may add one.
constexpr int64_t kCasesForOutputs = 16;

FieldValue FromSetting(const Setting& value) {
  if (const auto* ints = std::get_if<Shape>(&value)) return {{ints->begin(), ints->end()}};
  if (const auto* real = std::get_if<double>(&value)) return {{*real}};
  if (const auto* word = std::get_if<std::string>(&value)) return {{}, *word};
  return {};
}

std::set<std::string> OutputNames(const CaseKind& kind) {
  if (kind.spec) return {kind.spec->outputs.begin(), kind.spec->outputs.end()};
  std::set<std::string> names;
  DrawUnscheduled({.kind = &kind}, kCasesForOutputs, [&](const Case& test) {
    for (const TensorSpec& output : test.Describe().outputs) names.emplace(output.name);
    return true;
  });
  return names;
}

}  // namespace

FieldValue CaseFields::operator[](std::string_view name) const {
  FieldValue field = FromSetting(params_.Has(name) ? params_[name] : Automatic(name));
  for (const auto& [attribute, value] : signature_.attributes) {
    if (attribute != name) continue;
    FieldValue resolved = FromSetting(value);
    if (!resolved.numbers.empty()) field.numbers = std::move(resolved.numbers);
    if (field.word.empty()) field.word = std::move(resolved.word);
  }
  return field;
}

Setting CaseFields::Automatic(std::string_view name) const {
  if (name == kReduction) return Shape{signature_.reduction};
  for (const Field& field : kind_.generator.fields) {
    if (field.key.name == name && field.value) return field.value(params_, signature_);
  }
  // A line may leave out the shape of an input that broadcasts.
  const Key* key = params_.FindKey(name);
  const auto input = std::ranges::find(signature_.inputs, name, &TensorSpec::name);
  if (key && key->kind == Key::Kind::kShape && input != signature_.inputs.end()) {
    return input->shape;
  }
  const auto output = std::ranges::find(signature_.outputs, name, &TensorSpec::name);
  if (output != signature_.outputs.end()) return output->shape;
  return name == kOpField && !params_.FindKey(name) ? Setting(std::string(kind_.op->name))
                                                    : Setting();
}

Schema FieldKeys(const std::vector<const CaseKind*>& kinds) {
  Schema keys = {IntKey(std::string(kReduction), 1)};
  for (const CaseKind* kind : kinds) {
    keys.insert(keys.end(), kind->keys.begin(), kind->keys.end());
    for (const Field& field : kind->generator.fields) keys.push_back(field.key);
    for (const std::string& output : OutputNames(*kind)) keys.push_back(ShapeKey(output));
  }
  keys.push_back(OptionalWordKey(std::string(kOpField), {}));
  for (const CaseKind& kind : AllCaseKinds()) keys.back().words.emplace_back(kind.op->name);
  return keys;
}

Scope ScopeOf(const Schema& keys) {
  std::vector<std::string> names;
  for (const Key& key : keys) {
    if (std::ranges::count(names, key.name) == 0) names.push_back(key.name);
  }
  return {.names = keys, .why_unknown = [names](std::string_view name) {
            return UnknownName("field", name, names);
          }};
}

Condition ParseCondition(std::string_view text, const Schema& keys) {
  return [whole = ParseExpression(text, ScopeOf(keys))](const CaseFields& fields) {
    return IsTrue(whole(fields));
  };
}

}  // namespace opcert
