#include "suites/runner/link/opt_in.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "reference/input_error.h"
#include "reference/op/params.h"
#include "suites/runner/link/abi_1.h"

namespace opcert {
namespace {

using worker::Step;
using worker::WireTensor;

template <class Predicate>
bool AnyTensor(const Step& step, Predicate holds) {
  return std::any_of(step.inputs.begin(), step.inputs.end(), holds) ||
         std::any_of(step.outputs.begin(), step.outputs.end(), holds);
}

bool HasDenseRows(const WireTensor& tensor) {
  return tensor.strides[tensor.layout == OPCERT_NHWC ? 1 : tensor.strides.size() - 1] == 1;
}

bool HasStridedRows(const Step& step) {
  return AnyTensor(step, [](const WireTensor& t) { return t.view && !HasDenseRows(t); });
}

bool HasOuterStrides(const Step& step) {
  return AnyTensor(step, [](const WireTensor& t) { return t.view && !t.far && HasDenseRows(t); });
}

bool HasFarView(const Step& step) {
  return AnyTensor(step, [](const WireTensor& tensor) { return tensor.far; });
}

// The slices of a fused buffer share no element.
bool HasAliasedBuffer(const Step& step) {
  for (size_t i = 0; i < step.TensorCount(); ++i) {
    const WireTensor& tensor = step.Tensor(i);
    for (int32_t j = tensor.buffer; j >= 0 && j < static_cast<int32_t>(i); ++j) {
      const WireTensor& other = step.Tensor(j);
      const bool shared = j == tensor.buffer || other.buffer == tensor.buffer;
      if (shared && other.offset == tensor.offset) return true;
    }
  }
  return false;
}

// Features of any op. New types, tensors, attributes and words need no row: abi_1.h tells them.
constexpr std::pair<std::string_view, bool (*)(const Step&)> kFeatures[] = {
    {kStrides, HasStridedRows},
    {kOuterStrides, HasOuterStrides},
    {kFarStrides, HasFarView},
    {kAliasing, HasAliasedBuffer},
};

constexpr std::string_view kTypeScope = "type";

// An attribute of zeros reads the same as an absent one.
bool IsSet(const worker::WireAttribute& attribute) {
  return attribute.real != 0 || !attribute.word.empty() ||
         std::any_of(attribute.ints.begin(), attribute.ints.end(),
                     [](int64_t n) { return n != 0; });
}

void AddNewFeatures(const std::string& op, const Step& step, std::vector<std::string>& features) {
  for (const auto& [name, holds] : kFeatures) {
    if (holds(step)) features.emplace_back(name);
  }
  const Terms* known = Abi1Terms(op);
  const auto add_if_new = [&](const std::string& name, std::string_view word) {
    if (!known) return;
    if (!known->Has(name)) {
      features.push_back(fmt::format("{}.{}", op, name));
    } else if (!word.empty() && !known->Has(name, word)) {
      features.push_back(fmt::format("{}.{}={}", op, name, word));
    }
  };
  for (const worker::WireAttribute& attribute : step.attributes) {
    if (IsSet(attribute)) add_if_new(attribute.name, attribute.word);
  }
  for (const auto* tensors : {&step.inputs, &step.outputs}) {
    for (const WireTensor& tensor : *tensors) {
      const std::string_view type = Name(static_cast<ElementType>(tensor.type));
      const bool old_type = tensor.type <= kLastAbi1Type;
      if (!old_type) features.push_back(fmt::format("{}.{}", kTypeScope, type));
      add_if_new(tensor.name, old_type ? type : "");
      if (tensor.layout == OPCERT_NCHW) continue;
      add_if_new(tensor.name, LayoutKey().words.at(tensor.layout));
    }
  }
}

void CheckPattern(std::string_view pattern) {
  const std::string_view scope = pattern.substr(0, pattern.find('.'));
  const bool scoped = scope.size() + 1 < pattern.size();
  if (scope.find_first_of("*?[") != std::string_view::npos) return;
  if (scoped && (scope == kTypeScope || Abi1Terms(scope))) return;
  std::vector<std::string> names;
  for (const auto& feature : kFeatures) names.emplace_back(feature.first);
  if (std::count(names.begin(), names.end(), pattern) > 0) return;
  names.insert(names.end(), {"type.TYPE", "OP.NAME", "OP.NAME=WORD"});
  throw InputError(UnknownName("feature", pattern, names));
}

}  // namespace

std::vector<std::string> NewFeaturesOf(const worker::Request& request) {
  std::vector<std::string> features;
  for (const Step& step : request.steps) AddNewFeatures(request.op, step, features);
  std::sort(features.begin(), features.end());
  features.erase(std::unique(features.begin(), features.end()), features.end());
  return features;
}

void OptIns::Add(std::string_view list) {
  constexpr std::string_view kSeparators = ", ";
  for (size_t start = list.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const size_t end = list.find_first_of(kSeparators, start);
    const std::string_view pattern = list.substr(start, end - start);
    CheckPattern(pattern);
    patterns_.emplace_back(pattern);
    start = list.find_first_not_of(kSeparators, end);
  }
}

bool OptIns::Accepts(std::string_view feature) const {
  const std::string name(feature);
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  return std::any_of(patterns_.begin(), patterns_.end(), matches) ||
         (feature == kOuterStrides && Accepts(kStrides));
}

bool OptIns::AcceptsAll(std::span<const std::string_view> features) const {
  return std::all_of(features.begin(), features.end(),
                     [&](std::string_view feature) { return Accepts(feature); });
}

std::string OptIns::Refusal(std::span<const std::string> features) const {
  std::vector<std::string_view> missing;
  for (const std::string& feature : features) {
    // Whoever has neither is told of the wider one.
    const std::string_view name = feature == kOuterStrides ? kStrides : feature;
    if (!Accepts(feature) && std::count(missing.begin(), missing.end(), name) == 0) {
      missing.push_back(name);
    }
  }
  if (missing.empty()) return "";
  return fmt::format("not sent, since the backend does not declare {}={}", kOptInDeclaration,
                     fmt::join(missing, ","));
}

}  // namespace opcert
