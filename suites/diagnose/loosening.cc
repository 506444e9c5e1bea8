#include "suites/diagnose/loosening.h"

#include <algorithm>
#include <string>

#include "reference/bounds/declarations.h"

namespace opcert {
namespace {

// `extra` is added to the ranks where the type is not that of the tensors.
void AddNarrowings(const std::string& type, int extra, std::vector<Loosening>& all) {
  const auto add = [&](int rank, worker::Settings settings) {
    all.push_back({.rank = rank + extra, .settings = std::move(settings), .drastic = extra > 0});
  };
  for (const std::string_view name : kIntermediateNames) {
    // Rounded parts of a sum admit more than rounded operands do.
    const bool after_operands = extra > 0 && name == Name(Intermediate::kPartialSums);
    add(after_operands ? 8 : 4, {{"intermediates." + std::string(name), type}});
  }
  add(6, {{"operands", type}});
  add(7, {{"operands", type}, {"operand_rounding", "truncate"}});
  add(11, {{"intermediates", type}});
  add(12, {{"accumulator", type}});
}

void AddQuantizedActivations(std::vector<Loosening>& all) {
  all.push_back({4, {{"activations", "int16"}}});
  int rank = 6;
  for (const char* block : {"32", "256", "any"}) {
    const worker::Settings int8 = {{"activations", "int8"}, {"activation_block", block}};
    all.push_back({rank++, int8});
    all.push_back({rank++, {int8[0], int8[1], {"activation_scale", "f16"}}});
  }
}

}  // namespace

// Nothing here turns a check off, as `nonfinite=unspecified` or a range would.
std::vector<Loosening> Loosenings(ElementType type) {
  std::vector<Loosening> all = {
      {1, {{"accumulator", "f32"}}},
      {1, {{"sum_depth", "any"}}},
      {1, {{"subnormals", "flush"}}},
      {1, {{"nan_in_max", "ignore"}}},
      {1, {{"empty_rows", "nan"}}},
      {1, {{"quantize_ties", "away"}}},
      {1, {{"requantization", "any"}}},
      {1, {{"softmax", "online"}}},
      {1, {{"division_ulps", "2.5"}}},
      {1, {{"math", "library"}}},
      {2, {{"empty_rows", "any"}}},
      {2, {{"rewrites", "algebraic"}}},
      {2, {{"quantize_ties", "any"}}},
      {2, {{"math", "fast"}}},
      {2, {{"division_ulps", "4"}}},
      {2, {{"accumulator_rounding", "truncate"}}},
      {2, {{"winograd", "2"}}},
      {3, {{"requantization", "q15"}}},
      {.rank = 3, .settings = {{"store_rounding", "truncate"}}, .alone = true},
      {3, {{"winograd", "4"}}},
      {3, {{"winograd", "6"}}},
      {3, {{"transform", "fft"}}},
      {5, {{"operands", "tf32"}}},
      {6, {{"operands", "tf32"}, {"operand_rounding", "truncate"}}},
      {.rank = 6, .settings = {{"store_rounding", "any"}}, .alone = true},
  };
  AddQuantizedActivations(all);
  if (IsMiniFloat(type)) {
    const worker::Settings fp8 = {{"accumulator", "e8m13"}, {"accumulator_rounding", "truncate"}};
    all.push_back({3, {fp8[0], fp8[1], {"sum_depth", "128"}}});
    all.push_back({4, fp8});
  }
  if (type == ElementType::kF16 || type == ElementType::kBf16) {
    AddNarrowings(std::string(Name(type)), 0, all);
  } else if (IsFloat(type)) {
    AddNarrowings("f16", 2, all);
    AddNarrowings("bf16", 4, all);
  }
  std::ranges::stable_sort(all, {}, &Loosening::rank);
  return all;
}

}  // namespace opcert
