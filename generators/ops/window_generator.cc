#include "generators/ops/window_generator.h"

#include "reference/ops/window.h"

namespace opcert {
namespace {

struct Draft {
  Shape k;
  Shape stride = {1, 1};
  Shape dilation = {1, 1};
  Shape pad = {0, 0, 0, 0};

  int64_t Span(size_t axis) const { return (k[axis] - 1) * dilation[axis] + 1; }
};

Draft Familiar(Dice& dice) {
  using Pair = std::pair<int64_t, int64_t>;
  const auto [k, stride] = dice.Weighted<Pair>({{20, {1, 1}},
                                                {4, {1, 2}},
                                                {32, {3, 1}},
                                                {16, {3, 2}},
                                                {10, {2, 2}},
                                                {3, {2, 1}},
                                                {6, {5, 1}},
                                                {3, {5, 2}},
                                                {2, {7, 2}},
                                                {1, {7, 1}},
                                                {3, {4, 4}}});
  Draft draft{{k, k}, {stride, stride}};
  if (k % 2 == 1 && dice.Chance(55)) draft.pad.assign(4, k / 2);
  return draft;
}

// The windows of real models that are too large to be drawn often.
Draft OfModel(Dice& dice) {
  Draft draft;
  const auto square = [&](int64_t k, int64_t stride, int64_t pad) {
    draft = {{k, k}, {stride, stride}, {1, 1}, Shape(4, pad)};
  };
  const auto line = [&](int64_t k, int64_t stride, int64_t before, int64_t after) {
    draft = {{1, k}, {1, stride}, {1, 1}, {0, before, 0, after}};
  };
  switch (dice.Between(0, 6)) {
    case 0: {  // Patches, and pooling pyramids.
      const auto k = dice.Pick<int64_t>({6, 7, 8, 14, 16, 16, 32});
      square(k, k, 0);
      break;
    }
    case 1: {  // Stems, and upsampling.
      const auto [k, stride] = dice.Pick<std::pair<int64_t, int64_t>>(
          {{4, 2}, {4, 2}, {6, 2}, {7, 4}, {8, 4}, {11, 4}, {16, 8}});
      square(k, stride, (k - stride + 1) / 2);
      break;
    }
    case 2: {  // Large kernels.
      const auto k = dice.Pick<int64_t>({7, 7, 9, 11, 13, 15, 31});
      square(k, 1, k / 2);
      break;
    }
    case 3: {  // Atrous pyramids.
      const auto rate = dice.Pick<int64_t>({5, 8, 12, 16, 18, 24, 36});
      square(3, 1, dice.Chance(70) ? rate : 0);
      draft.dilation = {rate, rate};
      break;
    }
    case 4: {  // Strips, and sequences.
      const auto k = dice.Pick<int64_t>({3, 7, 11, 15, 21, 31, 51, 127});
      line(k, 1, k / 2, k / 2);
      break;
    }
    case 5: {  // Causal ones, with all the padding in front.
      const int64_t k = dice.Between(2, 4);
      const auto rate = dice.Pick<int64_t>({1, 1, 9, 32, 128, 512});
      line(k, 1, (k - 1) * rate, 0);
      draft.dilation[1] = rate;
      break;
    }
    default: {  // The encoders and decoders of sound.
      const auto stride = dice.Pick<int64_t>({2, 4, 5, 8, 10});
      line(2 * stride, stride, (stride + 1) / 2, (stride + 1) / 2);
    }
  }
  if (draft.k[0] == 1 && dice.Chance(30)) {
    for (Shape* pair : {&draft.k, &draft.stride, &draft.dilation})
      std::swap((*pair)[0], (*pair)[1]);
    draft.pad = {draft.pad[1], 0, draft.pad[3], 0};
  }
  return draft;
}

void Disturb(Dice& dice, Draft& draft) {
  const auto change = [&](Shape& pair, int64_t value) {
    if (dice.Chance(30)) pair = {value, value};
    pair[dice.Between(0, 1)] = value;
  };
  switch (dice.Between(0, 4)) {
    case 0:
      return change(draft.k, dice.Pick<int64_t>({1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9}));
    case 1:
      return change(draft.stride, dice.Pick<int64_t>({1, 2, 2, 3, 3, 4, 5}));
    case 2:
      return change(draft.dilation, dice.Pick<int64_t>({2, 2, 2, 3, 4, 6}));
    case 3: {
      const int64_t side = dice.Between(0, 3);
      draft.pad[side] = dice.Between(0, draft.Span(side % 2) + 1);
      return;
    }
    default:
      for (int64_t& size : draft.pad) size = dice.Between(0, 3);
  }
}

Draft DrawDraft(Dice& dice, Budget budget, bool padding_only) {
  Draft draft = Familiar(dice);
  int64_t disturbances = dice.Weighted<int64_t>({{28, 0}, {28, 1}, {19, 2}, {10, 4}, {15, 7}});
  if (budget.reach == Reach::kBroad || budget.reach == Reach::kAligned) {
    // These aim at fast paths, which a disturbed window would leave.
    disturbances = dice.Chance(20) ? 1 : 0;
  } else if (dice.Since(3) && !budget.long_size && dice.Chance(budget.volume > 0 ? 30 : 4)) {
    draft = OfModel(dice);
    // A wide span on both axes would need a vast input.
    const bool may_change = std::max(draft.Span(0), draft.Span(1)) < 40;
    disturbances = may_change && dice.Chance(30) ? 1 : 0;
  }
  if (budget.long_size) {
    // The input is many times the output, so a long axis needs a modest window.
    while (draft.k[0] > 3) draft = Familiar(dice);
    disturbances = budget.long_size < 5000 ? std::min<int64_t>(disturbances, 1) : 0;
  }
  while (disturbances-- > 0) Disturb(dice, draft);
  for (size_t side = 0; side < 4 && !padding_only; ++side) {
    draft.pad[side] = std::min(draft.pad[side], draft.Span(side % 2) - 1);
  }
  return draft;
}

std::string_view Shared(int64_t rows, int64_t columns) {
  return rows != columns ? "unequal" : CountLevel(rows);
}

}  // namespace

const Shape& ResolvedPads(const Signature& signature) {
  return std::get<Shape>(
      std::find_if(signature.attributes.begin(), signature.attributes.end(), [](const auto& entry) {
        return entry.first == "pad";
      })->second);
}

WindowAxes DrawWindowAxes(Dice& dice, Budget budget, bool padding_only) {
  const Draft draft = DrawDraft(dice, budget, padding_only);
  const auto axis = [&](size_t i) {
    return WindowAxis{
        1, draft.k[i], draft.stride[i], draft.dilation[i], draft.pad[i], draft.pad[i + 2]};
  };
  return {axis(0), axis(1)};
}

int64_t DrawWindow(Dice& dice, Budget budget, bool padding_only, Params& params) {
  const Draft draft = DrawDraft(dice, budget, padding_only);
  params.Set("k", draft.k);
  params.Set("stride", draft.stride);
  params.Set("dilation", draft.dilation);
  params.Set("pad", draft.pad);
  if (!params.FindKey("pad")->words.empty() && dice.Chance(26)) {
    params.SetWord("pad",
                   dice.WeightedWord("pad", {{5, "same_upper"}, {4, "same_lower"}, {2, "valid"}}));
  }
  return draft.k[0] * draft.k[1];
}

int64_t InputSizeFor(Dice& dice, const Params& params, size_t axis, int64_t outputs) {
  const int64_t stride = params.Ints("stride")[axis];
  const std::string_view mode = params.Word("pad");
  int64_t first_window = (params.Ints("k")[axis] - 1) * params.Ints("dilation")[axis] + 1;
  if (mode.starts_with("same")) first_window = 1;
  if (mode.empty()) first_window -= params.Ints("pad")[axis] + params.Ints("pad")[axis + 2];
  return InputSizeFor(dice, first_window, stride, outputs);
}

int64_t InputSizeFor(Dice& dice, int64_t first_window, int64_t stride, int64_t outputs) {
  const int64_t least = std::max<int64_t>(first_window, 1);
  // Sometimes it is the input that lies on an edge.
  if (dice.Chance(12)) return std::max(least, outputs);
  return std::max(least, (outputs - 1) * stride + first_window + dice.Between(0, stride - 1));
}

void AddWindowFeatures(const Params& params, const Signature& signature, Features& features) {
  const Shape& x = params.Ints("x");
  const Shape& y = signature.outputs[0].shape;
  const Shape& k = params.Ints("k");
  const Shape& stride = params.Ints("stride");
  const Shape& dilation = params.Ints("dilation");
  const Shape& pad = ResolvedPads(signature);
  const auto span = [&](size_t axis) { return (k[axis] - 1) * dilation[axis] + 1; };
  std::string_view padding = pad[0] == pad[2] && pad[1] == pad[3] ? "even" : "uneven";
  if (pad == Shape(4)) padding = "none";
  if (std::max(pad[0], pad[2]) >= span(0) || std::max(pad[1], pad[3]) >= span(1)) {
    padding = "wider than kernel";
  }
  if (params.Word("pad").empty()) features.push_back({"pad", "explicit"});
  const int64_t widest = std::max(span(0), span(1));
  features.push_back({"span", widest > 32 ? "33+" : widest > 9 ? "10-32" : "1-9"});
  features.insert(features.end(),
                  {{"batch", x[0] > 1 ? "2+" : "1"},
                   {"k", Shared(k[0], k[1])},
                   {"stride", Shared(stride[0], stride[1])},
                   {"dilation", Shared(dilation[0], dilation[1])},
                   {"padding", padding},
                   {"stride above kernel", YesNo(stride[0] > span(0) || stride[1] > span(1))},
                   {"kernel covers input", YesNo(span(0) >= x[2] && span(1) >= x[3])},
                   {"output rows", y[2] > 4   ? "5+"
                                   : y[2] > 1 ? "2-4"
                                              : "1"},
                   {"output columns", SizeLevel(y[3])},
                   {"output column tail", TailLevel(y[3])}});
}

void AddSimplerWindows(const Params& params, std::vector<Params>& steps) {
  if (params.Ints("x").size() != 4) return;
  Signature signature;
  const Window window = DescribeWindow(params, signature);
  if (!signature.Valid()) return;
  const Shape pad = ResolvedPads(signature);
  if (!params.Word("pad").empty()) steps.emplace_back(params).Set("pad", pad);
  for (size_t axis = 0; axis < 2; ++axis) {
    const WindowAxis& old = axis == 0 ? window.rows : window.columns;
    // Changes the axis, and resizes the input so that the output keeps its size.
    const auto add = [&](auto change) {
      WindowAxis changed = old;
      change(changed);
      const auto reach = [](const WindowAxis& a) {
        return (a.output - 1) * a.stride + a.Span() - a.pad_begin - a.pad_end;
      };
      // Under SAME the pads come back, and the input would grow without end.
      if (!params.Word("pad").empty() && reach(changed) > reach(old)) return;
      Params& step = steps.emplace_back(params);
      const auto put = [&](std::string_view key, size_t index, int64_t value) {
        Shape ints = step.Ints(key);
        ints[index] = value;
        step.Set(key, ints);
      };
      const int64_t input = std::max<int64_t>(1, old.input + reach(changed) - reach(old));
      // A SAME mode keeps its pads, so trading them for input would grow the case without end.
      put("x", 2 + axis, params.Word("pad").empty() ? input : std::min(input, old.input));
      put("k", axis, changed.kernel);
      put("stride", axis, changed.stride);
      put("dilation", axis, changed.dilation);
      if (!params.Word("pad").empty()) return;
      put("pad", axis, changed.pad_begin);
      put("pad", axis + 2, changed.pad_end);
    };
    add([](WindowAxis& a) { a = WindowAxis{}; });
    add([](WindowAxis& a) { a.output = 1; });
    add([](WindowAxis& a) { a.pad_begin = a.pad_end = 0; });
    add([](WindowAxis& a) { a.pad_begin = 0; });
    add([](WindowAxis& a) { a.pad_end = 0; });
    add([](WindowAxis& a) { a.dilation = 1; });
    add([](WindowAxis& a) { a.stride = 1; });
    add([](WindowAxis& a) { a.kernel = 1; });
    if (old.kernel > 2) add([](WindowAxis& a) { --a.kernel; });
    if (old.stride > 2) add([](WindowAxis& a) { a.stride = 2; });
    if (old.dilation > 2) add([](WindowAxis& a) { a.dilation = 2; });
  }
}

void SpoilWindow(Dice& dice, Params& params) {
  if (params.Word("pad").starts_with("same")) params.SetWord("pad", "valid");
  const Shape pad = params.Word("pad").empty() ? params.Ints("pad") : Shape(4);
  const int64_t axis = dice.Between(0, 1);
  Shape k = params.Ints("k");
  k[axis] = params.Ints("x")[2 + axis] + pad[axis] + pad[axis + 2] + dice.Between(1, 3);
  params.Set("k", k);
}

}  // namespace opcert
