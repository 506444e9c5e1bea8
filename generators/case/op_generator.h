// What to try for one op: how to draw, fill, describe and simplify its cases.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generators/draw/dice.h"
#include "generators/draw/features.h"
#include "reference/op/op.h"

namespace opcert {

struct OpSpec;

enum class TensorRole : uint8_t {
  kData,
  kAddend,     // Plainest at zero, as a bias is.
  kScale,      // Positive, and far from the ends of f32.
  kZeroPoint,  // Plainest at zero, and within the type of the tensor `of`.
};

struct TensorTraits {
  std::string name;
  TensorRole role = TensorRole::kData;
  std::string of;
  // Whether `special` may plant its values here. If no input says so, it takes the first.
  bool takes_specials = false;
  // Throws InputError for given values that the tensor may not hold. May be null.
  std::function<void(const Params& params, const TensorSpec& spec, std::span<const double> values)>
      check;
};

// A fact about a case that a condition can name, or the value of a key that is left out.
struct Field {
  Key key;
  // Without it, the value is that of the attribute of the same name.
  std::function<Setting(const Params& params, const Signature& signature)> value;
};

// A tensor that a case may give as a view.
struct Viewable {
  enum class Kind : uint8_t {
    kDistinct,    // An input whose elements must each have their own place.
    kInput,       // It may be broadcast too.
    kActivation,  // It may also be an earlier activation, or hold an output.
    kOutput,
  };

  std::string name;
  Kind kind = Kind::kActivation;
};

// With the roles of its keys, this is all that generic code knows of an op.
struct OpGenerator {
  std::string_view op;
  // Keys that shape the data, `data` among them.
  Schema data_keys;
  // Sets the op's keys to a valid case.
  std::function<void(Dice& dice, Budget budget, Params& params)> draw;
  // Sets the data keys to something that can expose a fault in that case.
  std::function<void(Dice& dice, const Signature& signature, Params& params)> draw_data;
  // Fills zeroed inputs, by the steps of data/filling.h. Values are rounded to their types
  // afterwards.
  std::function<void(const Params& params, const Signature& signature, Inputs& inputs)> fill;
  // Beyond flags and words, which are features by themselves.
  std::function<void(const Params& params, const Signature& signature, Features& features)>
      features;
  // Steps that move several keys at once. They need not be valid. May be null.
  std::function<void(const Params& params, std::vector<Params>& steps)> simpler;
  // Breaks a rule that ties keys together. May be null.
  std::function<void(Dice& dice, Params& params)> spoil;
  // Throws InputError if the data keys do not fit a valid case. May be null.
  std::function<void(const Params& params, const Signature& signature)> check;
  // The inputs and outputs that are more than data.
  std::vector<TensorTraits> tensors;
  std::vector<Field> fields;
  // In the order of the signature.
  std::vector<Viewable> views;
  // Whether engines write this case's outputs over its inputs. Null if they never do.
  std::function<bool(const Params& params, const Signature& signature)> works_in_place;

  TensorTraits TraitsOf(std::string_view tensor) const {
    const auto found = std::ranges::find(tensors, tensor, &TensorTraits::name);
    return found == tensors.end() ? TensorTraits{} : *found;
  }
};

// An op, its generator, and every key that its case lines take.
struct CaseKind {
  const Op* op;
  OpGenerator generator;
  Schema keys;
  const OpSpec* spec = nullptr;  // If the op and its generator follow from one.
  std::string_view family = {};  // Of a built-in op.
};

// The one registry of ops. It starts with the built-in ones, and any thread may use it. A kind
// keeps its address.
std::vector<std::reference_wrapper<const CaseKind>> AllCaseKinds();
// It hides a built-in op of the same name and of a signature, since the library may have grown
// since the user chose it. Throws InputError for a bad signature, or any other name that is taken.
const CaseKind& Register(OpSpec spec);
// Throws InputError for an unknown name.
const CaseKind& FindCaseKind(std::string_view op);
// With the ops of each family in its place. Throws InputError for a name of neither.
std::vector<std::string> OpsNamed(const std::vector<std::string>& ops_and_families);

// Registers an op while it lives. No case of it may outlive it.
class TemporaryOp {
 public:
  explicit TemporaryOp(OpSpec spec);
  TemporaryOp(const TemporaryOp&) = delete;
  TemporaryOp& operator=(const TemporaryOp&) = delete;
  ~TemporaryOp();

  const CaseKind& kind;
};

// The second value of a resizable key is under this prefix and its name.
inline constexpr std::string_view kThen = "then_";

}  // namespace opcert
