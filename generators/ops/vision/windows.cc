#include <array>

#include "generators/draw/sizes.h"
#include "generators/ops/own_draw.h"
#include "generators/ops/vision/images.h"
#include "generators/ops/window_generator.h"
#include "reference/primitives/products/window_record.h"

namespace opcert {
namespace {

// What an element of a pool costs, in multiply-adds.
constexpr int64_t kElementPrice = 8;

int64_t AxesOf(const Params& params) { return std::ssize(params.Ints("stride")); }
int64_t Total(const WindowAxes& window, int64_t WindowAxis::*field) {
  return ElementCount(Each(window, field));
}

// From the windows of images: a line takes one of their axes, and a volume is a cube, a stack of
// images, or has a third axis of its own.
WindowAxes DrawAxes(Dice& dice, Budget budget, bool padding_only, Params& params) {
  WindowAxes window = DrawWindowAxes(dice, budget, padding_only);
  if (AxesOf(params) == 1) {
    window.erase(window.begin() + (window[0].Span() > window[1].Span() ? 1 : 0));
  } else {
    const int64_t kind = window[0].Span() > 7 ? 0 : dice.Between(0, 4);
    const WindowAxis third = kind == 0   ? WindowAxis{}
                             : kind <= 2 ? window[0]
                                         : DrawWindowAxes(dice, {}, padding_only)[0];
    window.insert(window.begin() + (dice.Chance(80) ? 0 : 2), third);
  }
  params.Set("stride", Each(window, &WindowAxis::stride));
  params.Set("dilation", Each(window, &WindowAxis::dilation));
  Shape pad = Each(window, &WindowAxis::pad_begin);
  for (const WindowAxis& axis : window) pad.push_back(axis.pad_end);
  params.Set("pad", pad);
  return window;
}

// `limits` are those of the sizes before the windowed ones.
Shape DrawImageSizes(Dice& dice, Budget budget, Shape limits, int64_t axes, size_t reduced) {
  const Shape windowed = axes == 1 ? Shape{600} : Shape{10, 12, 66};
  limits.insert(limits.end(), windowed.begin(), windowed.end());
  Shape sizes = DrawSizes(dice, budget, limits, reduced);
  if (budget.reach == Reach::kEdges) {
    const int64_t room = budget.long_size ? budget.work / budget.long_size : budget.work;
    Trim(dice, std::max<int64_t>(room, budget.long_size ? 4 : 48), budget.long_size, sizes);
  }
  return sizes;
}

// The last of `sizes` are those of the output, or if `transposed` of the input.
void SetImage(Dice& dice, Shape x, const WindowAxes& window, const Shape& sizes, bool transposed,
              Params& params) {
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t size = sizes[sizes.size() - window.size() + i];
    const int64_t unpadded = axis.Span() - axis.pad_begin - axis.pad_end;
    x.push_back(transposed ? std::max(size, (axis.stride - unpadded) / axis.stride + 1)
                           : InputSizeFor(dice, unpadded, axis.stride, size));
  }
  params.Set("x", x);
}

Shape KernelOf(const Params& params) {
  if (params.FindKey("k")) return params.Ints("k");
  return {params.Int("kd"), params.Int("kh"), params.Int("kw")};
}

void SetKernel(const Shape& kernel, Params& params) {
  if (params.FindKey("k")) return params.Set("k", kernel);
  params.SetInt("kd", kernel[0]);
  params.SetInt("kh", kernel[1]);
  params.SetInt("kw", kernel[2]);
}

void DrawConvolution(Dice& dice, Budget budget, Params& params) {
  const bool transposed = params.FindKey("output_padding") != nullptr;
  const WindowAxes window = DrawAxes(dice, budget, true, params);
  SetKernel(Each(window, &WindowAxis::kernel), params);
  const int64_t taps = Total(window, &WindowAxis::kernel);
  const int64_t price = std::max(taps, 4 * Total(window, &WindowAxis::stride));
  // Limits for groups, and for channels and filters in each. Only dense ones make a long sum.
  const int split = budget.reach == Reach::kDeep ? 0 : 1;
  const auto limits = dice.Weighted<std::array<int64_t, 3>>({{48, {1, 130, 130}},
                                                             {20 * split, {130, 1, 1}},
                                                             {10 * split, {34, 1, 5}},
                                                             {22 * split, {6, 34, 34}}});
  const bool depthwise = limits[1] == 1;
  budget =
      VolumePer(price, depthwise ? budget : ForProduct(budget)).Per(price * (depthwise ? 4 : 1));
  if (budget.reach == Reach::kDeep) budget.long_size = (budget.long_size + taps - 1) / taps;
  const Shape sizes = DrawImageSizes(
      dice, budget, {dice.BatchLimit(), limits[0], limits[1], limits[2]}, AxesOf(params),
      // The sizes of models are as often those of a layer's outputs, as a vocabulary is.
      budget.reach == Reach::kModel ? 3 : 2);
  const int64_t groups = limits[0] == 1 ? 1 : std::max<int64_t>(2, sizes[1]);
  params.SetInt("groups", groups);
  params.SetInt("oc", groups * sizes[3]);
  SetImage(dice, {sizes[0], groups * sizes[2]}, window, sizes, transposed, params);
  if (!transposed || dice.Chance(40)) return;
  Shape extra;
  for (const WindowAxis& axis : window) {
    extra.push_back(dice.Between(0, std::max(axis.stride, axis.dilation) - 1));
  }
  params.Set("output_padding", extra);
}

void DrawPooling(Dice& dice, Budget budget, Params& params) {
  const WindowAxes window = DrawAxes(dice, budget, false, params);
  SetKernel(Each(window, &WindowAxis::kernel), params);
  const int64_t strides = Total(window, &WindowAxis::stride);
  const int64_t price = Total(window, &WindowAxis::kernel) + kElementPrice * strides;
  const Shape sizes = DrawImageSizes(dice, VolumePer(strides, budget).Per(price),
                                     {dice.BatchLimit(), 66}, AxesOf(params), window.size() + 1);
  SetImage(dice, {sizes[0], sizes[1]}, window, sizes, false, params);
}

// Steps that make one axis trivial, or move it to a smaller input and a smaller window at once.
void AddSimplerWindow(const Params& params, std::vector<Params>& steps) {
  const size_t axes = AxesOf(params);
  for (size_t i = 0; i < axes && params.Ints("x").size() == axes + 2; ++i) {
    const auto put = [&](Params& step, std::string_view key, size_t index, int64_t value) {
      Shape numbers = step.Ints(key);
      numbers[index] = value;
      step.Set(key, numbers);
    };
    Shape kernel = KernelOf(params);
    const int64_t shorter = params.Ints("x")[i + 2] - params.Ints("dilation")[i];
    if (--kernel[i] >= 1 && shorter >= 1) {
      SetKernel(kernel, steps.emplace_back(params));
      put(steps.back(), "x", i + 2, shorter);
    }
    Params& flat = steps.emplace_back(params);
    kernel[i] = 1;
    SetKernel(kernel, flat);
    put(flat, "x", i + 2, 1);
    for (const char* key : {"stride", "dilation"}) put(flat, key, i, 1);
    for (const size_t side : {i, i + axes}) put(flat, "pad", side, 0);
    if (flat.FindKey("output_padding")) put(flat, "output_padding", i, 0);
  }
}

// Steps that keep the channels and filters whole multiples of the groups.
void AddSimplerChannels(const Params& params, std::vector<Params>& steps) {
  const int64_t groups = params.Int("groups");
  if (groups < 2) return;
  const int64_t channels = params.Ints("x")[1] / groups;
  const int64_t filters = params.Int("oc") / groups;
  for (const Shape& sizes : {Shape{1, channels, filters}, Shape{2, channels, filters},
                             Shape{groups - 1, channels, filters}, Shape{groups, 1, filters},
                             Shape{groups, channels - 1, filters}, Shape{groups, channels, 1},
                             Shape{groups, channels, filters - 1}}) {
    Params& step = steps.emplace_back(params);
    Shape x = params.Ints("x");
    x[1] = sizes[0] * sizes[1];
    step.Set("x", x);
    step.SetInt("groups", sizes[0]);
    step.SetInt("oc", sizes[0] * sizes[2]);
  }
}

void AddWindowSteps(OpGenerator& generator) {
  generator.simpler = [generic = generator.simpler](const Params& params,
                                                    std::vector<Params>& steps) {
    AddSimplerWindow(params, steps);
    if (params.FindKey("groups")) AddSimplerChannels(params, steps);
    generic(params, steps);
  };
}

}  // namespace

void RefineConvolution(OpGenerator& generator) {
  ReplaceDraw(generator, DrawConvolution);
  ShareBudget(generator, 2);
  AddWindowSteps(generator);
}

void RefinePooling(OpGenerator& generator) {
  ReplaceDraw(generator, DrawPooling);
  AddWindowSteps(generator);
}

}  // namespace opcert
