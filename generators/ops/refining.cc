#include "generators/ops/refining.h"

#include <memory>

#include "generators/generic/generic_draw.h"

namespace opcert {
namespace {

OpSpec WithDefaults(OpSpec spec, const std::vector<std::string>& held) {
  // The arguments point into these.
  const auto keys = std::make_shared<Schema>();
  std::erase_if(spec.attributes, [&](const AttributeSpec& attribute) {
    const bool holds = std::ranges::count(held, attribute.key.name) > 0;
    if (holds) keys->push_back(attribute.key);
    return holds;
  });
  spec.define = [keys, define = std::move(spec.define)](OpArguments in) {
    for (const Key& key : *keys) in.scalars.emplace_back(key.name, key.fallback);
    return define(in);
  };
  return spec;
}

}  // namespace

void DrawAfterSizes(OpGenerator& generator, const std::vector<OpSpec>& family,
                    const std::vector<std::string>& attributes,
                    std::function<void(Dice& dice, Params& params)> draw) {
  const OpSpec& spec = *std::ranges::find(family, generator.op, &OpSpec::name);
  const GenericDraw sizes(std::make_shared<const SymbolicOp>(WithDefaults(spec, attributes)));
  generator.draw = [sizes, attributes, draw = std::move(draw)](Dice& dice, Budget budget,
                                                               Params& params) {
    for (const std::string& name : attributes) params.Reset(name);
    sizes.Draw(dice, budget, params);
    if (std::ranges::all_of(attributes,
                            [&](const std::string& name) { return dice.Admits(name); })) {
      draw(dice, params);
    }
  };
}

void FillAfter(OpGenerator& generator, decltype(OpGenerator::fill) fill) {
  generator.fill = [first = std::move(generator.fill), fill = std::move(fill)](
                       const Params& params, const Signature& signature, Inputs& inputs) {
    first(params, signature, inputs);
    fill(params, signature, inputs);
  };
}

void AddPattern(OpGenerator& generator, const std::string& name, int percent,
                decltype(OpGenerator::fill) fill) {
  std::ranges::find(generator.data_keys, "data", &Key::name)->words.push_back(name);
  generator.draw_data = [first = std::move(generator.draw_data), name, percent](
                            Dice& dice, const Signature& signature, Params& params) {
    first(dice, signature, params);
    if (dice.Admits("data", name) && dice.Chance(percent)) params.SetWord("data", name);
  };
  FillAfter(generator, [name, fill = std::move(fill)](const Params& params,
                                                      const Signature& signature, Inputs& inputs) {
    if (params.Word("data") == name) fill(params, signature, inputs);
  });
}

void CheckAfter(OpGenerator& generator, const std::string& tensor,
                decltype(TensorTraits::check) check) {
  const auto found = std::ranges::find(generator.tensors, tensor, &TensorTraits::name);
  TensorTraits& traits = found == generator.tensors.end()
                             ? generator.tensors.emplace_back(TensorTraits{tensor})
                             : *found;
  traits.check = [first = std::move(traits.check), check = std::move(check)](
                     const Params& params, const TensorSpec& spec, std::span<const double> values) {
    if (first) first(params, spec, values);
    check(params, spec, values);
  };
}

void KeepDistinct(OpGenerator& generator, std::string_view tensor) {
  std::ranges::find(generator.views, tensor, &Viewable::name)->kind = Viewable::Kind::kDistinct;
}

int64_t AxisLength(const Params& params) {
  const Shape& shape = params.Ints(params.FindKey(Key::Kind::kShape)->name);
  const int64_t axis = params.Int(params.FindKey(Key::Role::kAxis)->name);
  return shape[axis < 0 ? axis + std::ssize(shape) : axis];
}

}  // namespace opcert
