#include "generators/generic/generic_generator.h"

#include <algorithm>
#include <string>
#include <vector>

#include "generators/generic/broadcasting.h"
#include "generators/generic/generic_data.h"
#include "generators/generic/generic_draw.h"
#include "generators/views/in_place.h"

namespace opcert {
namespace {

// More sizes than this would not fit a coverage report, and dilute the schedule's pairs.
constexpr size_t kCrossedSizes = 6;

class FeatureMaker {
 public:
  explicit FeatureMaker(const std::shared_ptr<const SymbolicOp>& op) : op_(op) {
    for (const SymbolicOp::Size& size : op->NamedSizes()) {
      dimensions_.emplace_back("size " + size.name, "tail of " + size.name);
    }
  }

  void Add(const Params& params, const Signature& /*signature*/, Features& features) const {
    const Sizes sizes = op_->SizesOf(params);
    if (op_->Lead().batched) {
      features.push_back({"leading axes", CountLevel(std::ssize(sizes.batch))});
      features.push_back({"leading size", SizeLevel(ElementCount(sizes.batch))});
    }
    if (const Key* axis = params.FindKey(Key::Role::kAxis); axis || op_->Lead().axes.empty()) {
      const Shape& lead = params.Ints(op_->Lead().name);
      const int64_t length =
          lead[(std::ssize(lead) + (axis ? params.Int(axis->name) : -1)) % lead.size()];
      features.push_back({"length", SizeLevel(length)});
      features.push_back({"tail", TailLevel(length)});
    }
    AddBroadcastFeatures(*op_, params, features);
    for (size_t i = 0; i < std::min(sizes.values.size(), kCrossedSizes); ++i) {
      features.push_back({dimensions_[i].first, SizeLevel(sizes.values[i])});
      features.push_back({dimensions_[i].second, TailLevel(sizes.values[i])});
    }
    for (const AttributeSpec& attribute : op_->Spec().attributes) {
      const Key& key = attribute.key;
      if (key.kind == Key::Kind::kWord || key.max == 1) continue;
      const Setting& value = params[key.name];
      const bool below = value < key.fallback;
      features.push_back({key.name, value == key.fallback ? "default" : below ? "small" : "large"});
    }
  }

 private:
  std::shared_ptr<const SymbolicOp> op_;
  std::vector<std::pair<std::string, std::string>> dimensions_;
};

// The shrinker moves one number at a time, and knows no multiples. These steps move a size in every
// axis that has it, to values that it may take.
void AddSmallerSizes(const SymbolicOp& op, const Params& params, std::vector<Params>& steps) {
  const Sizes sizes = op.SizesOf(params);
  const auto add = [&](const Sizes& smaller) { op.SetSizes(smaller, steps.emplace_back(params)); };
  for (size_t i = 0; i < sizes.values.size(); ++i) {
    const int64_t value = sizes.values[i];
    int64_t last = 0;
    for (const int64_t wanted : {int64_t{1}, value / 2, value - value / 4, value - 1}) {
      Sizes smaller = sizes;
      smaller.values[i] = op.NamedSizes()[i].AtMost(wanted);
      if (smaller.values[i] >= value || smaller.values[i] == last) continue;
      last = smaller.values[i];
      add(smaller);
    }
  }
  const int64_t rows = ElementCount(sizes.batch);
  if (sizes.batch.size() > 1 && rows > 0 && rows <= INT32_MAX) add({{rows}, sizes.values});
  AddSmallerBroadcasts(op, params, steps);
}

std::vector<TensorTraits> TraitsOf(const std::shared_ptr<const SymbolicOp>& op) {
  // Sweeps ask for specials by the type of the case, so some input of that type must take them.
  const auto has_main_type = [&](const SymbolicOp::Input& input) {
    return input.variable ? input.variable == 0 : input.type == op->Keys()[0].words[0];
  };
  const bool has_activation = std::ranges::any_of(op->Tensors(), [&](const auto& input) {
    return has_main_type(input) && input.role == InputRole::kActivation &&
           (input.variable || op->Types().empty());
  });
  std::vector<TensorTraits> all;
  for (const SymbolicOp::Input& input : op->Tensors()) {
    TensorTraits& traits = all.emplace_back(TensorTraits{input.name});
    if (input.role == InputRole::kBias) traits.role = TensorRole::kAddend;
    if (input.role == InputRole::kScale) traits.role = TensorRole::kScale;
    traits.takes_specials =
        has_activation ? input.role == InputRole::kActivation : has_main_type(input);
    traits.check = [op, &input](const Params& params, const TensorSpec& spec,
                                std::span<const double> values) {
      CheckDomain(input, op->SizesOf(params), spec, values);
    };
  }
  return all;
}

std::vector<Viewable> ViewsOf(const SymbolicOp& op) {
  using enum Viewable::Kind;
  const OpSpec& spec = op.Spec();
  std::vector<Viewable> views;
  const auto add = [&](const std::string& name, Viewable::Kind kind) {
    if (std::ranges::count(spec.dense, name) > 0) return;
    views.push_back({name, std::ranges::count(spec.overwritten, name) > 0 ? kDistinct : kind});
  };
  for (const SymbolicOp::Input& input : op.Tensors()) {
    // Repeating values along an axis would take these out of their domains.
    const bool joint = input.role == InputRole::kUnique || input.role == InputRole::kProbability ||
                       input.role == InputRole::kOffsets;
    const bool activation = input.role == InputRole::kActivation && !input.constant;
    add(input.name, activation ? kActivation : joint ? kDistinct : kInput);
  }
  for (const std::string& name : spec.derived_inputs) add(name, kInput);
  for (const std::string& name : spec.outputs) add(name, kOutput);
  return views;
}

// The sizes that have no key of their own name.
std::vector<Field> FieldsOf(const std::shared_ptr<const SymbolicOp>& op) {
  std::vector<Field> fields;
  for (size_t i = 0; i < op->NamedSizes().size(); ++i) {
    const std::string& name = op->NamedSizes()[i].name;
    if (std::ranges::count(op->Keys(), name, &Key::name) > 0) continue;
    fields.push_back({OptionalKey(name, Key::Kind::kInt),
                      [op, i](const Params& params, const Signature& /*signature*/) {
                        return Shape{op->SizesOf(params).values[i]};
                      }});
  }
  return fields;
}

decltype(OpGenerator::works_in_place) InPlaceRule(const std::shared_ptr<const SymbolicOp>& op) {
  const std::vector<Viewable> views = ViewsOf(*op);
  if (views.empty() || views.back().kind != Viewable::Kind::kOutput) return nullptr;
  return [op](const Params& params, const Signature& signature) {
    return WorksRowByRow(op->Define(params, Operands(signature)));
  };
}

}  // namespace

OpGenerator GenericGenerator(const std::shared_ptr<const SymbolicOp>& op) {
  return {.op = op->Spec().name,
          .data_keys = GenericDataKeys(),
          .draw = std::bind_front(&GenericDraw::Draw, GenericDraw(op)),
          .draw_data = DrawGenericData,
          .fill = [op](const Params& params, const Signature& signature,
                       Inputs& inputs) { FillByRole(*op, params, signature, inputs); },
          // Shared, since features point into it, and generators are copied.
          .features = std::bind_front(&FeatureMaker::Add, std::make_shared<const FeatureMaker>(op)),
          .simpler = [op](const Params& params,
                          std::vector<Params>& steps) { AddSmallerSizes(*op, params, steps); },
          .tensors = TraitsOf(op),
          .fields = FieldsOf(op),
          .views = ViewsOf(*op),
          .works_in_place = InPlaceRule(op)};
}

}  // namespace opcert
