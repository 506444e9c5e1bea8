#include "reference/op/params.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace opcert {

Key ShapeKey(std::string name) {
  return {.name = std::move(name), .kind = Key::Kind::kShape, .required = true, .resizable = true};
}

Key RequiredKey(std::string name, Key::Kind kind) {
  return {.name = std::move(name), .kind = kind, .required = true};
}

Key OptionalKey(std::string name, Key::Kind kind) {
  return {.name = std::move(name), .kind = kind};
}

Key IntKey(std::string name, int64_t fallback, int64_t min, int64_t max) {
  return {.name = std::move(name), .fallback = Shape{fallback}, .min = min, .max = max};
}

Key FlagKey(std::string name, bool fallback) { return IntKey(std::move(name), fallback, 0, 1); }

Key PairKey(std::string name, int64_t fallback) {
  return {.name = std::move(name), .kind = Key::Kind::kPair, .fallback = Shape{fallback, fallback}};
}

Key RealKey(std::string name, double fallback) {
  return {.name = std::move(name), .kind = Key::Kind::kReal, .fallback = fallback};
}

Key OptionalWordKey(std::string name, std::vector<std::string> words) {
  return {.name = std::move(name), .kind = Key::Kind::kWord, .words = std::move(words)};
}

Key WordKey(std::string name, std::vector<std::string> words) {
  Key key = OptionalWordKey(std::move(name), std::move(words));
  key.fallback = key.words.front();
  return key;
}

Key WithRole(Key::Role role, Key key) {
  key.role = role;
  return key;
}

Key TypeKey(std::string name, std::vector<std::string> types) {
  return WithRole(Key::Role::kType, WordKey(std::move(name), std::move(types)));
}

Key FloatTypeKey() { return TypeKey("type", {"f32", "f16", "bf16"}); }
Key AnyTypeKey() { return TypeKey("type", {"f32", "f16", "bf16", "u8", "s8"}); }
Key LayoutKey() {
  return WithRole(Key::Role::kLayout, WordKey("layout", {"nchw", "nhwc", "nc4hw4"}));
}
Key AxisKey() { return WithRole(Key::Role::kAxis, IntKey("axis", -1)); }
Key GroupsKey() { return WithRole(Key::Role::kGroups, IntKey("groups", 1)); }

Schema operator+(Schema first, const Schema& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Params::Params(const Schema& schema) : schema_(&schema) {
  values_.reserve(schema.size());
  for (const Key& key : schema) values_.push_back(key.fallback);
}

const Key* Params::FindKey(std::string_view name) const {
  for (const Key& key : *schema_) {
    if (key.name.size() == name.size() && key.name[0] == name[0] && key.name == name) return &key;
  }
  return nullptr;
}

const Key* Params::FindKey(Key::Role role) const {
  const auto found = std::ranges::find(*schema_, role, &Key::role);
  return found == schema_->end() ? nullptr : &*found;
}

const Key* Params::FindKey(Key::Kind kind) const {
  const auto found = std::ranges::find(*schema_, kind, &Key::kind);
  return found == schema_->end() ? nullptr : &*found;
}

bool Params::Has(std::string_view name) const {
  const Key* key = FindKey(name);
  return key && !std::holds_alternative<std::monostate>((*this)[*key]);
}

std::string_view Params::Word(std::string_view name) const {
  const Key* key = FindKey(name);
  const auto* word = key ? std::get_if<std::string>(&(*this)[*key]) : nullptr;
  return word ? *word : std::string_view();
}

void Params::Reset(std::string_view name) {
  const size_t index = IndexOf(name);
  values_[index] = (*schema_)[index].fallback;
}

size_t Params::IndexOf(std::string_view name) const {
  const Key* key = FindKey(name);
  if (!key) throw std::logic_error("no key named " + std::string(name));
  return key - schema_->data();
}

}  // namespace opcert
