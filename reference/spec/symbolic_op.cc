#include "reference/spec/symbolic_op.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "reference/input_error.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/source.h"
#include "reference/program/program.h"

namespace opcert {
namespace {

// As many as MatrixAxes names.
constexpr size_t kNamedAxes = 5;

std::string Lower(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter));
  return text;
}

// Case lines are read in lower case, and split at blanks and signs.
void CheckName(std::string_view what, const std::string& name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";
  Check(!name.empty() && name[0] >= 'a' && name.find_first_not_of(kLetters) == std::string::npos,
        "the {} '{}' must be a lower-case letter, then such letters, digits and _", what, name);
}

bool NamesType(std::string_view word) {
  return std::ranges::count(kTypeTable, word, &TypeRow::name) > 0;
}

Shape ShapeOf(const TensorPattern& pattern, const Sizes& sizes) {
  Shape shape = pattern.batched ? sizes.batch : Shape();
  for (const Extent& axis : pattern.axes) shape.push_back(axis.Of(sizes.values));
  return shape;
}

std::optional<double> NumberIn(const Setting& value) {
  if (const auto* ints = std::get_if<Shape>(&value)) return static_cast<double>((*ints)[0]);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

bool InRange(const AttributeSpec& attribute, double number) {
  return attribute.low <= number && number <= attribute.high && std::abs(number) <= kF32.Largest();
}

void RequireSize(const SizeSpec& size, int64_t value, Signature& signature) {
  if (size.Admits(value)) return;
  if (!size.values.empty()) {
    signature.Require(false, "{} is {}, and must be one of {}", size.name, value,
                      fmt::to_string(fmt::join(size.values, ", ")));
  }
  signature.Require(value >= size.low, "{} is {}, and must be at least {}", size.name, value,
                    size.low);
  signature.Require(value <= size.high, "{} is {}, and must be at most {}", size.name, value,
                    size.high);
  signature.Require(false, "{} is {}, and must be a multiple of {}", size.name, value,
                    size.multiple);
}

void RequireDomain(const TensorPattern& pattern, const TensorSpec& spec, const Sizes& sizes,
                   Signature& signature) {
  if (!pattern.Counts()) return;
  if (pattern.role == InputRole::kOffsets) {
    signature.Require(ElementCount(spec.shape) > 1 &&
                          static_cast<double>(pattern.limit.Of(sizes.values)) <= Highest(spec.type),
                      "{} must hold both 0 and {}", spec.name, pattern.limit.Of(sizes.values));
    return;
  }
  const int64_t choices =
      std::min(pattern.limit.Of(sizes.values), static_cast<int64_t>(Highest(spec.type)) + 1);
  const int64_t needed = pattern.role == InputRole::kUnique ? ElementCount(spec.shape) : 1;
  signature.Require(needed <= choices, "{} needs {} different values, and has {} to choose from",
                    spec.name, needed, choices);
}

ElementType TypeOf(const SymbolicOp::Input& input, const Schema& keys, const Params& params) {
  return input.variable ? params.Type(keys[*input.variable].name) : ParseElementType(input.type);
}

// A pattern counts values, and the last axis of a tensor of blocks counts bytes.
void CountBytes(TensorSpec& spec, Signature& signature) {
  const TypeRow& row = RowOf(spec.type);
  signature.Require(spec.shape.back() % row.block_values == 0,
                    "a row of {} has {} values, and a block of {} has {}", spec.name,
                    spec.shape.back(), row.name, row.block_values);
  spec.shape.back() = spec.shape.back() / row.block_values * row.block_bytes;
}

// The shape that a case gives a broadcast input. `joint` gathers the leading axes of all so far.
Shape OwnShape(const SymbolicOp::Input& input, const Params& params, const Sizes& sizes,
               Shape& joint, Signature& signature) {
  const Shape& shape = signature.RequireShape(
      params, input.name, std::max<size_t>(input.axes.size(), 1), SymbolicOp::kMaxRank);
  const Shape batch(shape.begin(), shape.end() - std::ssize(input.axes));
  bool fits = ShapeOf(input, {batch, sizes.values}) == shape;
  if (batch.size() > joint.size()) joint.insert(joint.begin(), batch.size() - joint.size(), 1);
  for (size_t back = 1; back <= batch.size(); ++back) {
    const int64_t own = batch[batch.size() - back];
    int64_t& other = joint[joint.size() - back];
    fits = fits && (own == other || own == 1 || other == 1);
    other = std::max(own, other);
  }
  signature.Require(fits, "{}={} does not broadcast with the other inputs", input.name,
                    ShapeText(shape));
  return shape;
}

}  // namespace

SymbolicOp::SymbolicOp(OpSpec spec) : spec_(std::move(spec)) {
  CheckName("op", spec_.name);
  try {
    Check(!spec_.inputs.empty() && !spec_.outputs.empty(), "it needs an input and an output");
    Check(static_cast<bool>(spec_.define), "it has no definition");
    CheckNames();
    ReadInputs();
    MakeKeys();
  } catch (const InputError& error) {
    throw InputError(fmt::format("the op {}: {}", spec_.name, error.what()));
  }
}

void SymbolicOp::CheckNames() const {
  std::set<std::string_view> tensors;
  const auto add = [&](const std::string& name) {
    CheckName("tensor", name);
    Check(tensors.insert(name).second, "two tensors are named {}", name);
  };
  for (const InputSpec& input : spec_.inputs) add(input.name);
  for (const std::string& input : spec_.derived_inputs) add(input);
  for (const std::string& output : spec_.outputs) add(output);
  for (const AttributeSpec& attribute : spec_.attributes) {
    const Key& key = attribute.key;
    CheckName("attribute", key.name);
    for (const std::string& word : key.words) CheckName("word", word);
    const std::optional<double> fallback = NumberIn(key.fallback);
    Check(!fallback || InRange(attribute, *fallback), "the default of {} is not from {} to {}",
          key.name, attribute.low, attribute.high);
  }
}

void SymbolicOp::ReadInputs() {
  std::vector<SizeSpec> sizes;
  for (const auto& [name, text] : spec_.inputs) {
    try {
      Input& input = inputs_.emplace_back(Input{ParseTensorPattern(text, sizes), name});
      Check(input.axes.size() <= kMaxRank, "a tensor has at most {} axes", kMaxRank);
      // A second run keeps the constants, and may have other sizes.
      Check(!(input.constant && input.Counts()), "an index or a length cannot be constant");
      Check(input.batched || !input.broadcast, "only leading axes, written ..., can broadcast");
      Check(!(input.optional && input.broadcast), "an optional input cannot broadcast");
      ReadTypes(input);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} is \"{}\": {}", name, text, error.what()));
    }
  }
  for (const TypeSpec& listed : spec_.types) {
    if (listed.name.starts_with("Out") &&
        std::ranges::count(types_, listed.name, &TypeSpec::name) == 0) {
      Check(!listed.types.empty(), "{} stands for no type", listed.name);
      for (const std::string& type : listed.types) ParseElementType(type);
      types_.push_back(listed);
    }
    Check(std::ranges::count(types_, listed.name, &TypeSpec::name) > 0,
          "no input has the type variable {}", listed.name);
    Check(std::ranges::count(spec_.types, listed.name, &TypeSpec::name) == 1,
          "the type variable {} is listed twice", listed.name);
  }
  const auto batched = std::ranges::find(inputs_, true, &Input::batched);
  if (batched != inputs_.end()) lead_ = batched - inputs_.begin();
  Check(!Lead().optional, "{} gives the case its shape, so it cannot be optional", Lead().name);
  // The others broadcast with it, and so it with them.
  inputs_[lead_].broadcast = false;
  ReadSizes(std::move(sizes));
}

void SymbolicOp::ReadTypes(Input& input) {
  std::vector<std::string> types = {input.type};
  if (!NamesType(input.type)) {
    const auto listed = std::ranges::find(spec_.types, input.type, &TypeSpec::name);
    // Or a misspelt type would be taken for a variable.
    if (listed == spec_.types.end() && !std::isupper(input.type[0])) ParseElementType(input.type);
    types = listed == spec_.types.end() ? FloatTypeKey().words : listed->types;
    Check(!types.empty(), "{} stands for no type", input.type);
    input.variable = std::ranges::find(types_, input.type, &TypeSpec::name) - types_.begin();
    if (input.variable == types_.size()) types_.push_back({input.type, types});
  }
  const bool real = input.role == InputRole::kScale || input.role == InputRole::kProbability;
  for (const std::string& name : types) {
    const ElementType type = ParseElementType(name);
    Check(!input.Counts() || (!IsFloat(type) && type != ElementType::kBool),
          "its role needs an integer type, not {}", name);
    Check(!real || IsFloat(type), "its role needs a float type, not {}", name);
    if (input.role != InputRole::kRange) continue;
    const double first = IsFloat(type) ? RoundUp(input.low, FormatOf(type)) : std::ceil(input.low);
    Check(first <= input.high && Lowest(type) <= input.low && input.high <= Highest(type),
          "its range does not fit {}", name);
  }
}

void SymbolicOp::ReadSizes(std::vector<SizeSpec> sizes) {
  for (const SizeSpec& listed : spec_.sizes) {
    const auto used = std::ranges::find(sizes, listed.name, &SizeSpec::name);
    Check(used != sizes.end(), "no input has the size {}", listed.name);
    Check(std::ranges::count(spec_.sizes, listed.name, &SizeSpec::name) == 1,
          "the size {} is listed twice", listed.name);
    Check(listed.low >= 1 && listed.multiple >= 1 &&
              std::max({listed.low, listed.high, listed.multiple}) <= INT32_MAX,
          "the limits of the size {} must be from 1 to {}", listed.name, INT32_MAX);
    *used = listed;
  }
  for (const SizeSpec& size : sizes) sizes_.push_back({size, Lower(size.name)});
  const auto fit = [&](const Extent& extent) {
    if (extent.sizes.size() != 1) return;
    int64_t& multiple = sizes_[extent.sizes[0]].multiple;
    multiple = std::lcm(multiple, extent.divisor / std::gcd(extent.divisor, extent.factor));
  };
  for (const Input& input : inputs_) {
    std::ranges::for_each(input.axes, fit);
    fit(input.limit);
  }
  for (size_t axis = Lead().axes.size(); axis-- > 0;) {
    const Extent& extent = Lead().axes[axis];
    if (extent.sizes.size() == 1) sizes_[extent.sizes[0]].lead_axis = axis;
  }
  for (const Size& size : sizes_) {
    Check(size.Admits(size.AtMost(1)), "the size {} can take no value", size.name);
    for (const int64_t value : size.values) {
      Check(size.Admits(value), "the size {} lists {}, which breaks its rules", size.name, value);
    }
  }
}

void SymbolicOp::MakeKeys() {
  for (const TypeSpec& variable : types_) {
    Key key = TypeKey(keys_.empty() ? "type" : Lower(variable.name) + "type", variable.types);
    keys_.push_back(keys_.size() == 1 ? WithRole(Key::Role::kWeightType, key) : key);
  }
  if (types_.empty()) {
    const auto real = std::ranges::find_if(
        inputs_, [](const Input& input) { return IsFloat(ParseElementType(input.type)); });
    keys_.push_back(TypeKey("type", {(real == inputs_.end() ? Lead() : *real).type}));
  }
  keys_.push_back(ShapeKey(Lead().name));
  for (const Input& input : inputs_) {
    if (input.optional) keys_.push_back(FlagKey(input.name, false));
    if (!input.broadcast) continue;
    keys_.emplace_back(OptionalKey(input.name, Key::Kind::kShape)).resizable = !input.constant;
  }
  for (const Size& size : sizes_) {
    if (size.lead_axis) continue;
    keys_.emplace_back(RequiredKey(size.key, Key::Kind::kInt)).resizable = true;
  }
  for (const AttributeSpec& attribute : spec_.attributes) {
    Check(std::ranges::count(sizes_, attribute.key.name, &Size::name) == 0,
          "{} names both a size and an attribute", attribute.key.name);
    keys_.push_back(attribute.key);
  }
}

Sizes SymbolicOp::SizesOf(const Params& params) const {
  const Shape& lead = params.Ints(Lead().name);
  Sizes sizes{.batch = {lead.begin(), lead.end() - std::ssize(Lead().axes)}};
  for (const Size& size : sizes_) {
    if (!size.lead_axis) {
      sizes.values.push_back(params.Int(size.key));
      continue;
    }
    const Extent& extent = Lead().axes[*size.lead_axis];
    const int64_t given = lead[sizes.batch.size() + *size.lead_axis];
    sizes.values.push_back((given - extent.offset) * extent.divisor / extent.factor);
  }
  return sizes;
}

void SymbolicOp::SetSizes(const Sizes& sizes, Params& params) const {
  // A size that runs along blocks is rounded up to whole ones, of the type that the case has.
  Sizes whole = sizes;
  for (const Input& input : inputs_) {
    const int64_t block = RowOf(TypeOf(input, keys_, params)).block_values;
    if (block == 0 || input.axes.empty() || input.axes.back().sizes.size() != 1) continue;
    int64_t& size = whole.values[input.axes.back().sizes[0]];
    size = (size + block - 1) / block * block;
  }
  params.Set(Lead().name, ShapeOf(Lead(), whole));
  for (size_t i = 0; i < sizes_.size(); ++i) {
    if (!sizes_[i].lead_axis) params.SetInt(sizes_[i].key, whole.values[i]);
  }
}

Attributes SymbolicOp::Scalars(const Params& params) const {
  Attributes scalars;
  const Sizes sizes = SizesOf(params);
  for (size_t i = 0; i < sizes_.size(); ++i) {
    scalars.emplace_back(sizes_[i].name, Shape{sizes.values[i]});
  }
  for (const AttributeSpec& attribute : spec_.attributes) {
    Setting& value = scalars.emplace_back(attribute.key.name, params[attribute.key.name]).second;
    if (auto* real = std::get_if<double>(&value)) *real = RoundNearest(*real, kF32);
    if (attribute.key.role != Key::Role::kAxis) continue;
    const int64_t rank = std::ssize(params.Ints(Lead().name));
    int64_t& axis = std::get<Shape>(value)[0];
    if (-rank <= axis && axis < 0) axis += rank;
  }
  return scalars;
}

void SymbolicOp::DescribeInputs(const Params& params, Signature& signature) const {
  const size_t rank = Lead().axes.size();
  const Shape& lead = signature.RequireShape(params, Lead().name, std::max<size_t>(rank, 1),
                                             Lead().batched ? kMaxRank : rank);
  const Sizes sizes = SizesOf(params);
  if (ShapeOf(Lead(), sizes) != lead) {
    signature.Require(false, "{}={} does not fit {}", Lead().name, ShapeText(lead),
                      spec_.inputs[lead_].pattern);
  }
  for (size_t i = 0; i < sizes_.size(); ++i) RequireSize(sizes_[i], sizes.values[i], signature);
  Shape joint = sizes.batch;
  for (const Input& input : inputs_) {
    if (input.optional && !params.Int(input.name)) continue;
    TensorSpec spec = {.name = input.name,
                       .type = TypeOf(input, keys_, params),
                       .shape = &input == &Lead() ? lead : ShapeOf(input, sizes),
                       .constant = input.constant};
    if (input.broadcast && params.Has(input.name)) {
      spec.shape = OwnShape(input, params, sizes, joint, signature);
    }
    if (spec.shape.empty()) spec.shape = {1};
    if (IsBlock(spec.type)) CountBytes(spec, signature);
    signature.Require(ElementCount(spec.shape) > 0, "{} would be empty", spec.name);
    RequireDomain(input, spec, sizes, signature);
    signature.inputs.push_back(std::move(spec));
  }
}

void SymbolicOp::DescribeAttributes(const Params& params, Signature& signature) const {
  signature.attributes = Scalars(params);
  for (const AttributeSpec& attribute : spec_.attributes) {
    const Key& key = attribute.key;
    const std::optional<double> number = NumberIn(params[key.name]);
    signature.Require(!number || InRange(attribute, *number), "{}={} is not from {} to {}",
                      key.name, number.value_or(0), attribute.low, attribute.high);
    if (key.role == Key::Role::kAxis) {
      const int64_t rank = std::ssize(params.Ints(Lead().name));
      const int64_t axis = params.Int(key.name);
      signature.Require(-rank <= axis && axis < rank, "axis={} is not one of {} axes", axis, rank);
    } else if (key.kind == Key::Kind::kList && std::isfinite(attribute.low)) {
      for (const int64_t each : params.Ints(key.name)) {
        signature.Require(InRange(attribute, static_cast<double>(each)),
                          "{} has {}, which is not from {} to {}", key.name, each, attribute.low,
                          attribute.high);
      }
    } else if (key.kind == Key::Kind::kList && key.role != Key::Role::kPlacement) {
      signature.Require(
          std::ranges::is_permutation(params.Ints(key.name), std::get<Shape>(key.fallback)),
          "{} must have each number below {} once", key.name, key.length);
    }
  }
}

Signature SymbolicOp::Describe(const Params& params) const {
  Signature signature;
  DescribeInputs(params, signature);
  DescribeAttributes(params, signature);
  // A case that cannot run has no program. Its outputs are then like the lead.
  const TensorSpec lead = *signature.FindInput(Lead().name);
  for (const std::string& name : spec_.outputs) {
    signature.outputs.push_back({name, lead.type, lead.shape});
  }
  if (!signature.Valid() || signature.InputElements() > kMaxElements) return signature;
  try {
    const Program program(Define(params, Operands(signature)));
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      signature.outputs[i].type = program.Results()[i].type();
      signature.outputs[i].shape = program.Results()[i].shape();
    }
    for (const std::string& name : spec_.derived_inputs) {
      const auto node = std::ranges::find(program.Nodes(), name,
                                          [](const Node* each) { return InputName(*each); });
      Check(node != program.Nodes().end(), "no output depends on {}", name);
      signature.inputs.push_back({name, (*node)->type, (*node)->shape});
    }
    signature.work = program.Work();
    signature.reduction = program.Reduction();
  } catch (const InputError& error) {
    signature.Require(false, "the definition refuses the case: {}", error.what());
  }
  const size_t rank = signature.outputs[0].shape.size();
  const auto as_first = [&](const TensorSpec& output) { return output.shape.size() == rank; };
  // A third axis of its own may be a channel, a head or a depth, so all then go by number.
  const bool matrices = Lead().axes.size() <= 2;
  if (matrices && rank <= kNamedAxes && std::ranges::all_of(signature.outputs, as_first)) {
    signature.axes = MatrixAxes(rank);
  }
  return signature;
}

Outputs SymbolicOp::Define(const Params& params, const Operands& operands) const {
  OpArguments arguments{.scalars = Scalars(params)};
  for (const Input& input : inputs_) {
    arguments.inputs.emplace_back(input.name, operands.Find(input.name));
  }
  for (size_t i = 0; i < types_.size(); ++i) {
    arguments.types.emplace_back(types_[i].name, params.Type(keys_[i].name));
  }
  Outputs outputs = spec_.define(arguments);
  Check(outputs.size() == spec_.outputs.size(), "it returns {} values for {} named outputs",
        outputs.size(), spec_.outputs.size());
  for (Value& output : outputs) {
    if (output && output.rank() == 0) output = Reshape(output, {1});
  }
  return outputs;
}

Op OpOf(const std::shared_ptr<const SymbolicOp>& symbolic) {
  return {.name = symbolic->Spec().name,
          .keys = symbolic->Keys(),
          .describe = std::bind_front(&SymbolicOp::Describe, symbolic),
          .define = std::bind_front(&SymbolicOp::Define, symbolic)};
}

}  // namespace opcert
