#include "generators/case/case.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "generators/draw/reach.h"
#include "generators/views/shared_values.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"
#include "reference/judge/decisions.h"
#include "reference/program/tiling.h"

namespace opcert {
namespace {

// Past what the oracle can hold at once, a case must come apart into regions.
void CheckRegions(const Outputs& results) {
  constexpr int64_t kMostBytes = int64_t{8} << 30;
  if (ReturnsDecisions(results)) {
    throw InputError(
        fmt::format("the case is too large: an op that returns indices is judged whole, up to {} "
                    "elements, with "
                    "each output counted 4 times",
                    kMaxWholeElements));
  }
  for (const Value& result : results) {
    const int64_t bytes = Tiling(result).Each().bytes;
    if (bytes <= kMostBytes) continue;
    throw InputError(
        fmt::format("the case is too large: the least part of it that can be judged alone takes {} "
                    "GiB, and the "
                    "limit is {} GiB",
                    (bytes >> 30) + 1, kMostBytes >> 30));
  }
}

void CheckLimits(const Op& op, const Params& params, const Signature& signature) {
  if (signature.FitsWhole()) return;
  if (signature.WithinLimits()) return CheckRegions(Define(op, params, signature));
  std::vector<std::string> passed;
  const auto check = [&](int64_t amount, int64_t limit, std::string_view what) {
    if (amount <= limit) return;
    passed.push_back(fmt::format("{} {}, which is {} more than the limit of {}, or {:.3g} times it",
                                 amount, what, amount - limit, limit,
                                 static_cast<double>(amount) / static_cast<double>(limit)));
  };
  check(signature.InputElements() + signature.OutputElements(), kMaxElements, "elements");
  check(signature.work, kMaxWork, "multiply-adds");
  throw InputError(fmt::format("the case is too large: it has {}", fmt::join(passed, "; and ")));
}

void CheckSecondRun(const Case& test, const Signature& first) {
  const std::optional<Params> params = test.SecondRun();
  if (!params) return;
  const Signature second = test.Definition().describe(*params);
  if (!second.Valid()) throw InputError("with the then_ keys, " + second.complaint);
  CheckLimits(test.Definition(), *params, second);
  if (test.params.Has("reuse") &&
      (second.inputs != first.inputs || second.outputs != first.outputs)) {
    throw InputError("reuse keeps the buffers, so the then_ keys cannot change their shapes");
  }
  PlacesOf(*test.kind, *params, second);
  for (const TensorSpec& input : first.inputs) {
    const TensorSpec* later = second.FindInput(input.name);
    if (!later || (input.constant && later->shape != input.shape)) {
      throw InputError(fmt::format("the then_ keys would reshape the constant {}", input.name));
    }
  }
}

// A float may round, but not from outside its range.
bool RoundsInto(ElementType type, double value) {
  if (!IsFloat(type)) return RoundTo(type, value) == value;
  if (!std::isfinite(value)) return std::isnan(value) ? HasNan(type) : HasInfinity(type);
  const double rounded = RoundNearest(value, FormatOf(type));
  return Lowest(type) <= rounded && rounded <= Highest(type);
}

void CheckValues(const Signature& signature, const std::string& name, const TensorTraits& traits,
                 std::vector<double>& values) {
  const TensorSpec& spec = TensorNamed(signature, name);
  const bool output = !signature.FindInput(name);
  const int64_t count = ElementCount(spec.shape);
  if (values.size() != 1 && std::ssize(values) != count) {
    throw InputError(fmt::format("values.{} has {} values; give 1, or {} for its shape {}", name,
                                 values.size(), count, ShapeText(spec.shape)));
  }
  const bool zero_point = !output && traits.role == TensorRole::kZeroPoint;
  const ElementType type = zero_point ? TensorNamed(signature, traits.of).type : spec.type;
  for (double& value : values) {
    if (output && std::isnan(value)) continue;
    if (!RoundsInto(type, value)) {
      throw InputError(
          fmt::format("values.{} has {}, which {} cannot hold", name, value, Name(type)));
    }
    if (traits.role == TensorRole::kScale) CheckScale("values." + name, value);
    value = RoundTo(type, value);
  }
}

}  // namespace

void CheckScale(std::string_view name, double scale) {
  if (scale >= 0x1p-60 && scale <= 0x1p60) return;
  throw InputError(fmt::format("{}={} must be positive, from 2^-60 to 2^60", name, scale));
}

const TensorSpec& TensorNamed(const Signature& signature, std::string_view name) {
  std::vector<std::string> names;
  for (const auto* tensors : {&signature.inputs, &signature.outputs}) {
    for (const TensorSpec& spec : *tensors) {
      if (spec.name == name) return spec;
      names.emplace_back(spec.name);
    }
  }
  throw InputError(UnknownName("tensor", name, names));
}

std::vector<size_t> InputsForSpecials(const CaseKind& kind, const Signature& signature) {
  std::vector<size_t> inputs;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (kind.generator.TraitsOf(signature.inputs[i].name).takes_specials) inputs.push_back(i);
  }
  if (inputs.empty()) inputs = {0};
  std::erase_if(inputs, [&](size_t i) { return !IsFloat(signature.inputs[i].type); });
  return inputs;
}

int64_t GroupCount(const Params& params) {
  const Key* key = params.FindKey(Key::Role::kGroups);
  return key && params.Has(key->name) ? params.Int(key->name) : 1;
}

ElementType Case::MainType() const {
  const Key* key = params.FindKey(Key::Role::kType);
  return key ? params.Type(key->name) : Describe().inputs.at(0).type;
}

ElementType Case::WeightType() const {
  const Key* key = params.FindKey(Key::Role::kWeightType);
  return key && params.Has(key->name) ? params.Type(key->name) : MainType();
}

std::optional<Params> Case::SecondRun() const {
  std::optional<Params> second;
  if (params.Int("rerun") || params.Has("reuse")) second = params;
  for (const Key& key : kind->keys) {
    if (!key.name.starts_with(kThen) || params.IsDefault(key)) continue;
    if (!second) second = params;
    second->Set(std::string_view(key.name).substr(kThen.size()), params[key]);
  }
  if (second) second->SetInt("seed", params.Int("seed") ^ 1);
  return second;
}

void Validate(Case& test) {
  for (const Key& key : test.kind->keys) {
    if (key.required && test.params.IsDefault(key)) {
      throw InputError(fmt::format("{} needs the key {}", test.Definition().name, key.name));
    }
  }
  const Signature signature = test.Describe();
  if (test.ExpectsRefusal()) {
    if (signature.Valid()) throw InputError("expect=invalid, but the case breaks no rule");
    if (HasViews(*test.kind, test.params)) throw InputError("expect=invalid takes no views");
    return;
  }
  if (!signature.Valid()) throw InputError(signature.complaint);
  CheckLimits(test.Definition(), test.params, signature);
  const std::vector<Place> places = PlacesOf(*test.kind, test.params, signature);
  CheckSecondRun(test, signature);
  const OpGenerator& generator = test.kind->generator;
  if (generator.check) generator.check(test.params, signature);
  if (test.params.Has("special") && InputsForSpecials(*test.kind, signature).empty()) {
    throw InputError("special needs a float type");
  }
  if (test.params.Has("special_at") &&
      (!test.params.Has("special") || test.params.Word("special") == "subnormal")) {
    throw InputError("special_at needs special=nan or special=inf");
  }
  if (test.params.Has("within") && test.params.Real("within") < 0) {
    throw InputError("within must not be negative");
  }
  for (auto& [name, values] : test.values) {
    const TensorTraits traits = generator.TraitsOf(name);
    CheckValues(signature, name, traits, values);
    if (traits.check) traits.check(test.params, TensorNamed(signature, name), values);
  }
  CheckSharedValues(test, signature, places);
}

bool Runnable(Case& test) {
  try {
    // Most candidates that cannot run break a rule, and throwing is slow.
    if (test.Describe().Valid() == test.ExpectsRefusal()) return false;
    Validate(test);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Features FeaturesOf(const Case& test, const Signature& signature) {
  Features features;
  const Params& params = test.params;
  for (const Key& key : test.kind->keys) {
    if (key.name == "expect" || key.name == "rerun") continue;
    if (key.kind == Key::Kind::kInt && key.min == 0 && key.max == 1) {
      features.push_back({key.name, std::get<Shape>(params[key])[0] ? "1" : "0"});
    } else if (const auto* word = std::get_if<std::string>(&params[key])) {
      features.push_back({key.name, *std::find(key.words.begin(), key.words.end(), *word)});
    }
  }
  const bool reshaped = std::any_of(
      params.Keys().begin(), params.Keys().end(),
      [&](const Key& key) { return key.name.starts_with(kThen) && !params.IsDefault(key); });
  features.push_back({"runs", reshaped                                     ? "reshaped"
                              : params.Int("rerun") || params.Has("reuse") ? "new inputs"
                              : params.Int("repeat") > 1                   ? "repeated"
                                                                           : "one"});
  features.push_back({"misaligned", YesNo(params.Int("misalign") != 0)});
  if (!signature.Valid()) return features;
  test.kind->generator.features(params, signature, features);
  AddReachFeatures(params, signature, features);
  return features;
}

}  // namespace opcert
