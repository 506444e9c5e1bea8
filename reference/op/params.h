// An op's parameters: one value for each key of a schema, starting at the key's default.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "reference/tensor/tensor.h"

namespace opcert {

// Unset (the key is automatic or absent), integers, a real, or a word.
using Setting = std::variant<std::monostate, Shape, double, std::string>;

struct Key {
  enum class Kind : uint8_t {
    kInt,    // 3
    kPair,   // 3x2, or 3 for 3x3
    kShape,  // 1x3x8x8
    kList,   // 1,0,2,1, or one of `words`
    kReal,   // 1e-5
    kWord,   // One of `words`.
  };

  // All that shrinking, diagnosis and reports know of a key's meaning. They never read its name.
  enum class Role : uint8_t {
    kNone,
    kType,        // Names a type. The first such key is the type of the case.
    kWeightType,  // Names a type, and reports count each of its values apart.
    kLayout,
    kAxis,       // Counts the axes of the first shape.
    kGroups,     // Splits axis 1 of the first shape, and of the outputs.
    kWindow,     // The size of a window, which slides along the axes from 2 on.
    kPlacement,  // Says where windows lie, as a stride or padding does.
  };

  bool NamesType() const { return role == Role::kType || role == Role::kWeightType; }

  std::string name;
  Kind kind = Kind::kInt;
  Setting fallback;
  std::vector<std::string> words;
  bool required = false;
  bool resizable = false;  // A created op can be reshaped to another value.
  // Limits of the notation. The op's own rules are checked by Op::Describe.
  int64_t min = INT32_MIN;
  int64_t max = INT32_MAX;
  size_t length = 0;  // Of a list.
  Role role = Role::kNone;
  std::vector<std::pair<std::string, std::string>> aliases;  // Another spelling, and its word.
};

using Schema = std::vector<Key>;

Key ShapeKey(std::string name);
Key RequiredKey(std::string name, Key::Kind kind);
Key OptionalKey(std::string name, Key::Kind kind);
Key IntKey(std::string name, int64_t fallback, int64_t min = INT32_MIN, int64_t max = INT32_MAX);
Key FlagKey(std::string name, bool fallback);
Key PairKey(std::string name, int64_t fallback);
Key RealKey(std::string name, double fallback);
// The first word is the default.
Key WordKey(std::string name, std::vector<std::string> words);
Key OptionalWordKey(std::string name, std::vector<std::string> words);
Key WithRole(Key::Role role, Key key);
Key TypeKey(std::string name, std::vector<std::string> types);
// These two list their types, since an op does not take a new type by itself.
Key FloatTypeKey();
Key AnyTypeKey();
Key LayoutKey();
Key AxisKey();
Key GroupsKey();

Schema operator+(Schema first, const Schema& second);

class Params {
 public:
  // The schema must outlive the parameters.
  explicit Params(const Schema& schema);

  const Schema& Keys() const { return *schema_; }
  const Key* FindKey(std::string_view name) const;
  // The first key of that role or kind, or null.
  const Key* FindKey(Key::Role role) const;
  const Key* FindKey(Key::Kind kind) const;

  const Setting& operator[](std::string_view name) const { return values_[IndexOf(name)]; }
  const Setting& operator[](const Key& key) const { return values_[&key - schema_->data()]; }
  // False too if the schema has no such key.
  bool Has(std::string_view name) const;
  bool IsDefault(const Key& key) const { return (*this)[key] == key.fallback; }

  const Shape& Ints(std::string_view name) const { return std::get<Shape>((*this)[name]); }
  int64_t Int(std::string_view name) const { return Ints(name)[0]; }
  double Real(std::string_view name) const { return std::get<double>((*this)[name]); }
  // Empty unless the key holds a word.
  std::string_view Word(std::string_view name) const;
  ElementType Type(std::string_view name = "type") const { return ParseElementType(Word(name)); }

  void Set(std::string_view name, Setting value) { values_[IndexOf(name)] = std::move(value); }
  void SetInt(std::string_view name, int64_t value) { Set(name, Shape{value}); }
  void SetWord(std::string_view name, std::string_view word) { Set(name, std::string(word)); }
  void Reset(std::string_view name);

  bool operator==(const Params&) const = default;

 private:
  size_t IndexOf(std::string_view name) const;

  const Schema* schema_;
  std::vector<Setting> values_;
};

}  // namespace opcert
