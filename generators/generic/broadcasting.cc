#include "generators/generic/broadcasting.h"

#include <algorithm>

namespace opcert {
namespace {

using Input = SymbolicOp::Input;

int64_t LeadingAxes(const Input& input, const Shape& shape) {
  return std::ssize(shape) - std::ssize(input.axes);
}

// A scalar, a row, or any other choice of axes. Leading ones may then be left out.
void Collapse(Dice& dice, const Input& input, Shape& shape) {
  const int64_t leading = LeadingAxes(input, shape);
  const int64_t style = dice.Between(0, 4);
  for (int64_t axis = 0; axis < leading; ++axis) {
    if (style == 0 || (style == 1 ? axis + 1 < leading : dice.Chance(50))) shape[axis] = 1;
  }
  if (dice.Chance(40)) return;
  while (shape.size() > 1 && LeadingAxes(input, shape) > 0 && shape[0] == 1) {
    shape.erase(shape.begin());
  }
}

// The lead, and the inputs that the case gives a shape.
std::vector<const Input*> Shaped(const SymbolicOp& op, const Params& params) {
  std::vector<const Input*> inputs = {&op.Lead()};
  for (const Input& input : op.Tensors()) {
    if (input.broadcast && params.Has(input.name)) inputs.push_back(&input);
  }
  return inputs;
}

}  // namespace

bool DrawBroadcasts(const SymbolicOp& op, Dice& dice, Params& params) {
  const Sizes sizes = op.SizesOf(params);
  bool changed = false;
  for (const Input& input : op.Tensors()) {
    if (!input.broadcast || !dice.Admits(input.name) || dice.Chance(30)) continue;
    Shape shape = sizes.batch;
    for (const Extent& axis : input.axes) shape.push_back(axis.Of(sizes.values));
    if (shape.empty()) continue;
    if (dice.Chance(80)) Collapse(dice, input, shape);
    params.Set(input.name, shape);
    changed = true;
  }
  if (changed && dice.Chance(35)) {
    Shape lead = params.Ints(op.Lead().name);
    Collapse(dice, op.Lead(), lead);
    params.Set(op.Lead().name, lead);
  }
  return changed;
}

void AddBroadcastFeatures(const SymbolicOp& op, const Params& params, Features& features) {
  const Shape& lead = params.Ints(op.Lead().name);
  for (const Input& input : op.Tensors()) {
    if (!input.broadcast) continue;
    const Shape& shape = params.Has(input.name) ? params.Ints(input.name) : lead;
    features.push_back({input.name, shape == lead                              ? "full"
                                    : ElementCount(shape) == 1                 ? "scalar"
                                    : ElementCount(shape) > ElementCount(lead) ? "larger"
                                    : shape.back() == 1                        ? "column"
                                                                               : "row"});
  }
}

void AddSmallerBroadcasts(const SymbolicOp& op, const Params& params, std::vector<Params>& steps) {
  const std::vector<const Input*> inputs = Shaped(op, params);
  if (inputs.size() < 2) return;
  for (int64_t back = 1; back <= static_cast<int64_t>(SymbolicOp::kMaxRank); ++back) {
    // Calls change(shape, axis) for each shape that has this axis.
    const auto changed = [&](const auto& change) {
      Params step = params;
      for (const Input* input : inputs) {
        Shape shape = params.Ints(input->name);
        const int64_t axis = LeadingAxes(*input, shape) - back;
        if (axis >= 0) change(shape, axis);
        step.Set(input->name, shape);
      }
      return step;
    };
    int64_t size = 0;
    changed([&](const Shape& shape, int64_t axis) { size = std::max(size, shape[axis]); });
    if (size == 0) return;
    steps.push_back(changed([](Shape& shape, int64_t axis) {
      if (shape.size() > 1) shape.erase(shape.begin() + axis);
    }));
    for (const int64_t smaller : {int64_t{1}, int64_t{2}, size % 16 + 16, size / 2, size - size / 4,
                                  size - 16, size - 4, size - 1}) {
      if (smaller < 1 || smaller >= size) continue;
      steps.push_back(changed(
          [&](Shape& shape, int64_t axis) { shape[axis] = std::min(shape[axis], smaller); }));
    }
  }
}

}  // namespace opcert
