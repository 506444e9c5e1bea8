#include "generators/ops/products/products.h"

#include <fmt/core.h>

#include <algorithm>

#include "generators/data/patterns.h"
#include "generators/ops/products/gguf_data.h"
#include "generators/ops/products/scaled_data.h"
#include "generators/ops/refining.h"

namespace opcert {
namespace {

constexpr const char* kOperands[] = {"x", "w"};
constexpr const char* kMassive = "massive";

std::string ScaleName(std::string_view operand) { return fmt::format("{}_scale", operand); }

// Returns the names of the tensors that it filled.
std::vector<std::string_view> FillQuantizedOperands(std::string_view pattern, const Params& params,
                                                    Inputs& inputs) {
  std::vector<std::string_view> filled;
  // Scales may lie far from 1, if those of the other operand make up for it.
  const bool far = pattern == "wide" && inputs.Find(ScaleName("x"));
  int64_t shift = far ? StreamOf(params, "shift").Between(-32, 32) : 0;
  const double size = pattern == kMassive ? 0x1p-4 : 1;
  for (const std::string_view name : kOperands) {
    Tensor* elements = inputs.Find(name);
    Random random = StreamOf(params, name);
    if (Tensor* scales = inputs.Find(ScaleName(name))) {
      Tensor* tensor_scale = inputs.Find(fmt::format("{}_tensor_scale", name));
      FillScaled(pattern, size * Pow2(static_cast<int>(shift)), random,
                 {*elements, *scales, tensor_scale, name == "w"});
      filled.insert(filled.end(), {elements->name, scales->name});
      if (tensor_scale) filled.push_back(tensor_scale->name);
    } else if (elements && IsBlock(elements->type)) {
      FillGgufBlocks(pattern == kMassive ? "large" : pattern, random, *elements);
      filled.push_back(elements->name);
    }
    shift = -shift;
  }
  return filled;
}

// For a quantized x, these patterns differ from `uniform` at most in size.
bool IsUniform(std::string_view pattern, const Inputs& inputs) {
  constexpr std::string_view kAlike[] = {"normal", "broad", "large", "small", "outliers"};
  return pattern == "uniform" ||
         (inputs.Find(ScaleName("x")) && std::ranges::count(kAlike, pattern) > 0);
}

// Activations whose sums leave f16's range within a few terms, under weights that bring y back.
void FillMassive(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  FillQuantizedOperands(kMassive, params, inputs);
  Edit(*inputs.Find("x"), [](double value, int64_t /*index*/) { return std::abs(value) * 0x1p13; });
  inputs.random_signs = false;
}

// Engines have kernels of their own for a few tokens against many rows of weights.
void DrawDecodeStep(Dice& dice, Params& params) {
  constexpr int64_t kLongestBlock = 256;
  const int64_t tokens = dice.Chance(70) ? 1 : dice.Between(2, 8);
  params.Set("x", Shape{tokens, std::min(params.Ints("x").back(), kLongestBlock)});
  params.SetInt("n", dice.Between(256, 1100));
}

// Engines take few sizes of block. With the smaller ones, small cases have several.
void DrawBlocks(Dice& dice, Params& params) {
  for (const char* key : {"block_n", "block_k"}) {
    if (!dice.Admits(key)) continue;
    const int64_t finest = key == std::string_view("block_n") ? 1 : 16;
    params.SetInt(key, dice.Weighted<int64_t>({{8, 128}, {3, 64}, {3, 32}, {2, finest}, {1, 256}}));
  }
}

}  // namespace

void RefineProduct(OpGenerator& generator) {
  generator.fill = [rest = generator.fill](const Params& params, const Signature& signature,
                                           Inputs& inputs) {
    const std::vector<std::string_view> filled =
        FillQuantizedOperands(params.Word("data"), params, inputs);
    Inputs others;
    for (Tensor& tensor : inputs.tensors) {
      if (std::ranges::count(filled, tensor.name) == 0) others.tensors.push_back(tensor);
    }
    rest(params, signature, others);
    for (Tensor& tensor : others.tensors) *inputs.Find(tensor.name) = std::move(tensor);
    inputs.random_signs = IsUniform(params.Word("data"), inputs);
  };
  // A signature gives no role to the scales whose shapes the definition chooses.
  for (const std::string_view name : kOperands) {
    if (generator.TraitsOf(ScaleName(name)).name.empty()) {
      generator.tensors.push_back({.name = ScaleName(name), .role = TensorRole::kScale});
    }
  }
}

void RefineBlockProduct(OpGenerator& generator) {
  RefineProduct(generator);
  generator.draw = [draw = generator.draw](Dice& dice, Budget budget, Params& params) {
    // The usual budget of a small case is less than one block.
    constexpr int64_t kFewBlocks = 100'000;
    if (budget.work > 0 && dice.Chance(25)) budget.work = std::max(budget.work, kFewBlocks);
    draw(dice, budget, params);
    const bool ordinary = budget.reach == Reach::kEdges && budget.long_size == 0;
    if (ordinary && dice.Chance(4)) DrawDecodeStep(dice, params);
  };
}

void RefineWeightOnlyProduct(OpGenerator& generator) {
  RefineBlockProduct(generator);
  AddPattern(generator, kMassive, 3, FillMassive);
}

void RefineSizedBlockProduct(OpGenerator& generator) {
  RefineBlockProduct(generator);
  generator.draw = [draw = generator.draw](Dice& dice, Budget budget, Params& params) {
    draw(dice, budget, params);
    DrawBlocks(dice, params);
  };
}

}  // namespace opcert
