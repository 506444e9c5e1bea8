#include "suites/plan/case_fields.h"

namespace opcert {
namespace {

// A key that, when it is left out, shows in the shape of an input.
struct ShapeDefault {
  std::string_view key;
  std::string_view input;
  size_t axis;
};
constexpr ShapeDefault kShapeDefaults[] = {
    {"kv_heads", "key", 1}, {"keys", "key", 2}, {"vdim", "value", 3}};

FieldValue FromValue(const Setting& value) {
  if (const auto* ints = std::get_if<Shape>(&value)) return {{ints->begin(), ints->end()}};
  if (const auto* real = std::get_if<double>(&value)) return {{*real}};
  if (const auto* word = std::get_if<std::string>(&value)) return {{}, *word};
  return {};
}

}  // namespace

FieldValue CaseFields::operator[](std::string_view name) const {
  FieldValue field = params_.Has(name) ? FromValue(params_[name]) : Automatic(name);
  for (const auto& [attribute, value] : signature_.attributes) {
    if (attribute != name) continue;
    FieldValue resolved = FromValue(value);
    if (!resolved.numbers.empty()) field.numbers = std::move(resolved.numbers);
    if (field.word.empty()) field.word = std::move(resolved.word);
  }
  return field;
}

FieldValue CaseFields::Automatic(std::string_view name) const {
  if (name == "reduction") return {{static_cast<double>(signature_.reduction)}};
  if (name == "y" && !signature_.outputs.empty()) return FromValue(signature_.outputs[0].shape);
  const TensorSpec* w = signature_.FindInput("w");
  if (name == "w" && w) return FromValue(w->shape);
  if (name == "wtype" && w) return {{}, std::string(Name(w->type))};
  for (const ShapeDefault& known : kShapeDefaults) {
    const TensorSpec* input = name == known.key ? signature_.FindInput(known.input) : nullptr;
    if (input) return {{static_cast<double>(input->shape[known.axis])}};
  }
  return {};
}

Schema FieldKeys(const std::vector<const CaseKind*>& kinds) {
  Schema keys = {ShapeKey("y"), IntKey("reduction", 1)};
  for (const CaseKind* kind : kinds) {
    for (const Key& key : kind->keys) {
      keys.push_back(key);
      if (key.name == "oc") keys.push_back(ShapeKey("w"));
      if (key.name != "pad") continue;
      keys.push_back(WordKey("pad_mode", key.words));
      keys.back().words.emplace_back("explicit");
    }
  }
  return keys;
}

}  // namespace opcert
