#include "reference/bounds/declarations.h"

#include <fmt/core.h>

#include <charconv>
#include <vector>

#include "reference/bounds/fp8_accumulator.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

template <class T>
T Choose(std::string_view name, std::string_view value,
         std::initializer_list<std::pair<std::string_view, T>> choices) {
  for (const auto& [word, choice] : choices) {
    if (word == value) return choice;
  }
  std::vector<std::string> words;
  for (const auto& choice : choices) words.emplace_back(choice.first);
  throw InputError(UnknownName(name, value, words));
}

Rounding ChooseRounding(std::string_view name, std::string_view value) {
  using enum Rounding;
  return Choose<Rounding>(name, value,
                          {{"nearest", kNearest}, {"truncate", kTruncate}, {"any", kAny}});
}

FloatFormat ChooseNarrowing(std::string_view name, std::string_view value) {
  return Choose<FloatFormat>(name, value, {{"exact", kF64}, {"f16", kF16}, {"bf16", kBf16}});
}

bool IsSecond(std::string_view name, std::string_view value, std::string_view first,
              std::string_view second) {
  return Choose<bool>(name, value, {{first, false}, {second, true}});
}

using Text = std::string_view;
using Setter = void (*)(Declarations&, Text, Text);

const std::map<Text, Setter>& Setters() {
  static const std::map<Text, Setter> kSetters = {
      {"accumulator",
       [](Declarations& d, Text n, Text v) {
         d.accumulator = Choose<FloatFormat>(
             n, v,
             {{"f32", kF32}, {"f64", kF64}, {"f16", kF16}, {"bf16", kBf16}, {"e8m13", kE8m13}});
       }},
      {"operands",
       [](Declarations& d, Text n, Text v) {
         d.operands = Choose<FloatFormat>(
             n, v, {{"exact", kF64}, {"tf32", kTf32}, {"f16", kF16}, {"bf16", kBf16}});
       }},
      {"intermediates",
       [](Declarations& d, Text n, Text v) { d.intermediates = ChooseNarrowing(n, v); }},
      {"operand_rounding",
       [](Declarations& d, Text n, Text v) { d.operand_rounding = ChooseRounding(n, v); }},
      {"math",
       [](Declarations& d, Text n, Text v) {
         using enum Math;
         d.math =
             Choose<Math>(n, v, {{"precise", kPrecise}, {"library", kLibrary}, {"fast", kFast}});
       }},
      {"rewrites",
       [](Declarations& d, Text n, Text v) { d.rewrites = IsSecond(n, v, "none", "algebraic"); }},
      {"transform",
       [](Declarations& d, Text n, Text v) { d.fourier = IsSecond(n, v, "none", "fft"); }},
      {"empty_rows",
       [](Declarations& d, Text n, Text v) {
         d.empty_rows = Choose<EmptyRows>(
             n, v,
             {{"zero", EmptyRows::kZero}, {"nan", EmptyRows::kNan}, {"any", EmptyRows::kAny}});
       }},
      {"activation_block",
       [](Declarations& d, Text n, Text v) {
         d.activation_block =
             v == "any" ? 0 : static_cast<int64_t>(DeclaredNumber(n, v, 1, INT32_MAX));
       }},
      {"activation_scale",
       [](Declarations& d, Text n, Text v) {
         d.activation_scale = Choose<FloatFormat>(n, v, {{"f32", kF32}, {"f16", kF16}});
       }},
      {"accumulator_rounding",
       [](Declarations& d, Text n, Text v) { d.accumulator_rounding = ChooseRounding(n, v); }},
      {"store_rounding",
       [](Declarations& d, Text n, Text v) { d.store_rounding = ChooseRounding(n, v); }},
      {"overflow",
       [](Declarations& d, Text n, Text v) {
         using enum Overflow;
         d.overflow = Choose<Overflow>(
             n, v, {{"any", kAny}, {"saturate", kSaturate}, {"nan", Overflow::kNan}});
       }},
      {"subnormals", [](Declarations& d, Text n,
                        Text v) { d.keeps_subnormals = IsSecond(n, v, "flush", "preserve"); }},
      {"nonfinite",
       [](Declarations& d, Text n, Text v) {
         d.propagates_nonfinite = IsSecond(n, v, "unspecified", "propagate");
       }},
      {"nan_in_max", [](Declarations& d, Text n,
                        Text v) { d.max_ignores_nan = IsSecond(n, v, "propagate", "ignore"); }},
      {"softmax", [](Declarations& d, Text n,
                     Text v) { d.online_softmax = IsSecond(n, v, "plain", "online"); }},
      {"sum_depth",
       [](Declarations& d, Text n, Text v) {
         d.sum_depth = v == "any" ? 0 : static_cast<int64_t>(DeclaredNumber(n, v, 1, INT32_MAX));
       }},
      {"winograd",
       [](Declarations& d, Text n, Text v) {
         d.winograd_tile = Choose<int64_t>(n, v, {{"none", 0}, {"2", 2}, {"4", 4}, {"6", 6}});
       }},
      {"activations",
       [](Declarations& d, Text n, Text v) {
         d.activation_bits = Choose<int64_t>(n, v, {{"exact", 0}, {"int8", 8}, {"int16", 16}});
       }},
      {"division_ulps",
       [](Declarations& d, Text n, Text v) { d.division_ulps = DeclaredNumber(n, v, 0.5, 4); }},
      {"requantization",
       [](Declarations& d, Text n, Text v) {
         using enum Requantization;
         d.requantization = Choose<Requantization>(n, v,
                                                   {{"any", kAny},
                                                    {"float_even", kFloatEven},
                                                    {"float_away", kFloatAway},
                                                    {"single_round", kSingleRound},
                                                    {"double_round", kDoubleRound},
                                                    {"q15", kQ15}});
       }},
      {"quantize_ties",
       [](Declarations& d, Text n, Text v) {
         using enum Ties;
         d.quantize_ties = Choose<Ties>(n, v, {{"even", kEven}, {"away", kAway}, {"any", kAny}});
       }},
  };
  return kSetters;
}

}  // namespace

Intermediate ParseIntermediate(std::string_view name) {
  const auto* const found = std::ranges::find(kIntermediateNames, name);
  if (found == kIntermediateNames.end()) {
    throw InputError(
        UnknownName("intermediate", name, {kIntermediateNames.begin(), kIntermediateNames.end()}));
  }
  return static_cast<Intermediate>(found - kIntermediateNames.begin());
}

double DeclaredNumber(std::string_view name, std::string_view value, double low, double high) {
  double number = kNan;
  const char* end = value.data() + value.size();
  if (std::from_chars(value.data(), end, number).ptr != end || !(low <= number && number <= high)) {
    throw InputError(fmt::format("{}='{}' must be a number from {} to {}", name, value, low, high));
  }
  return number;
}

void Declarations::Set(std::string_view name, std::string_view value) {
  constexpr std::string_view kRange = "range.";
  constexpr std::string_view kIntermediate = "intermediates.";
  if (name.starts_with(kIntermediate)) {
    named_intermediates.insert_or_assign(ParseIntermediate(name.substr(kIntermediate.size())),
                                         ChooseNarrowing(name, value));
    std::erase_if(named_intermediates, [](const auto& entry) { return entry.second == kF64; });
  } else if (name.starts_with(kRange)) {
    const size_t comma = value.find(',');
    if (comma == value.npos) throw InputError(fmt::format("{}='{}' must be LOW,HIGH", name, value));
    const double low = DeclaredNumber(name, value.substr(0, comma), -kInfinity, kInfinity);
    ranges[std::string(name.substr(kRange.size()))] = {
        low, DeclaredNumber(name, value.substr(comma + 1), low, kInfinity)};
  } else if (const auto setter = Setters().find(name); setter != Setters().end()) {
    setter->second(*this, name, value);
  } else {
    std::vector<std::string> names;
    for (const auto& known : Setters()) names.emplace_back(known.first);
    throw InputError(UnknownName("declaration", name, names));
  }
}

}  // namespace opcert
