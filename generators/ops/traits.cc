#include "generators/ops/traits.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "generators/case/case.h"
#include "generators/data/patterns.h"
#include "reference/input_error.h"
#include "reference/ops/linear/linear.h"
#include "reference/ops/window.h"

namespace opcert {
namespace {

void CheckQuantizationKeys(const Params& params, const Signature& signature) {
  for (const std::string name : {"x", "w", "y"}) {
    for (const char* suffix : {"scale", "zero", "max"}) {
      if (!params.Has(name + suffix)) continue;
      if (!signature.FindInput(name + "_zero_point")) {
        throw InputError(fmt::format("{0}{1} needs a quantized {0}", name, suffix));
      }
      CheckScale(name + "scale", ScaleOf(params, name, 1));
      ZeroPointOf(params, name, TensorNamed(signature, name).type);
    }
  }
}

// Of w, which an invalid case may lack.
template <class Read>
Field WeightField(Key key, Read read) {
  return {std::move(key), [read](const Params& /*params*/, const Signature& signature) {
            const TensorSpec* w = signature.FindInput("w");
            return w ? Setting(read(*w)) : Setting();
          }};
}

}  // namespace

OpGenerator WithQuantization(OpGenerator generator) {
  for (const std::string name : {"x", "w", "y"}) {
    generator.tensors.push_back({name + "_scale", TensorRole::kScale});
    generator.tensors.push_back({name + "_zero_point", TensorRole::kZeroPoint, name});
  }
  generator.check = CheckQuantizationKeys;
  return generator;
}

OpGenerator WithWeights(OpGenerator generator) {
  generator.tensors.push_back({"bias", TensorRole::kAddend});
  generator.fields.push_back(
      WeightField(ShapeKey("w"), [](const TensorSpec& w) { return w.shape; }));
  generator.fields.push_back(WeightField(QuantizedWeightKeys().front(), [](const TensorSpec& w) {
    return std::string(Name(w.type));
  }));
  return WithViews(WithQuantization(std::move(generator)),
                   {{"w", Viewable::Kind::kInput}, {"bias", Viewable::Kind::kInput}});
}

OpGenerator WithProductSizes(OpGenerator generator) {
  for (const auto& [name, from_end] : {std::pair<const char*, int64_t>("m", 2), {"n", 1}}) {
    generator.fields.push_back({OptionalKey(name, Key::Kind::kInt),
                                [from_end = from_end](const Params&, const Signature& signature) {
                                  // An invalid case may lack its output.
                                  if (signature.outputs.empty()) return Setting();
                                  return Setting(
                                      Shape{signature.outputs[0].shape.end()[-from_end]});
                                }});
  }
  generator.fields.push_back(
      {OptionalKey("k", Key::Kind::kInt),
       [](const Params&, const Signature& signature) { return Shape{signature.reduction}; }});
  return generator;
}

OpGenerator WithWindow(OpGenerator generator) {
  const Schema keys = WindowKeys();
  Key mode = WordKey("pad_mode", Params(keys).FindKey("pad")->words);
  mode.words.emplace_back("explicit");
  generator.fields.push_back({std::move(mode)});
  return generator;
}

OpGenerator WithShift(OpGenerator generator) {
  generator.tensors.push_back({"beta", TensorRole::kAddend});
  return WithViewsInPlace(std::move(generator),
                          {{"gamma", Viewable::Kind::kInput}, {"beta", Viewable::Kind::kInput}});
}

OpGenerator WithViews(OpGenerator generator, std::vector<Viewable> others) {
  generator.views = std::move(others);
  generator.views.insert(generator.views.begin(), {"x"});
  generator.views.push_back({"y", Viewable::Kind::kOutput});
  return generator;
}

OpGenerator WithViewsInPlace(OpGenerator generator, std::vector<Viewable> others) {
  generator.works_in_place = [](const Params&, const Signature&) { return true; };
  return WithViews(std::move(generator), std::move(others));
}

}  // namespace opcert
