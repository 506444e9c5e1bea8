#include "reference/primitives/movement/concat.h"

#include <algorithm>

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

class ConcatNode : public Primitive<ConcatNode> {
 public:
  ConcatNode(std::vector<Value> parts, size_t axis, ElementType of_type) : axis_(axis) {
    operands = std::move(parts);
    type = of_type;
    shape = operands[0].shape();
    shape[axis] = 0;
    for (const Value& part : operands) {
      Shape others = part.shape();
      if (others.size() == shape.size()) others[axis] = shape[axis];
      if (others != shape) {
        Check(false, "{} and {} cannot be joined along axis {}", ShapeText(operands[0].shape()),
              ShapeText(part.shape()), axis);
      }
      shape[axis] += part.shape()[axis];
    }
  }

  Record Save() const override { return {"concat", {{"axis", static_cast<int64_t>(axis_)}}}; }
  bool OnlySelects() const override {
    return std::ranges::all_of(operands, [&](const Value& part) { return part.type() == type; });
  }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    ForEach([&](size_t part, int64_t from, int64_t to) { out[to] = in[part][from]; });
  }

  Errors Bound(Frame& frame) const override {
    std::vector<UncertainTensor> parts;
    parts.reserve(operands.size());
    for (const Value& part : operands) parts.emplace_back(frame, part);
    if (std::ranges::all_of(parts, [](const auto& part) { return part.errors.AllExact(); })) {
      return {};
    }
    Errors errors(ElementCount(shape));
    ForEach([&](size_t part, int64_t from, int64_t to) { errors[to] = parts[part][from].error; });
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    std::vector<Value> parts;
    int64_t first = box.start[axis_];  // Counted from the start of the part at hand.
    for (const Value& part : operands) {
      const int64_t begin = std::max<int64_t>(first, 0);
      const int64_t end = std::min(first + box.shape[axis_], part.shape()[axis_]);
      if (begin < end) parts.push_back(slicer(part, box.Along(axis_, begin, end - begin)));
      first -= part.shape()[axis_];
    }
    return Apply<ConcatNode>(std::move(parts), axis_, type);
  }

 private:
  // Calls visit(part, the index in it, the index in the result).
  template <class Visit>
  void ForEach(Visit visit) const {
    const Shape strides = DenseStrides(shape);
    int64_t offset = 0;
    for (size_t part = 0; part < operands.size(); ++part) {
      Walk<1>(operands[part].shape(), {strides},
              [&](int64_t i, const auto& at) { visit(part, i, offset + at[0]); });
      offset += operands[part].shape()[axis_] * strides[axis_];
    }
  }

  size_t axis_;
};

// The parts' own type if they share one, else as arithmetic on them gives it.
ElementType TypeOf(const std::vector<Value>& parts) {
  const auto typed = std::ranges::find_if_not(parts, IsConstant);
  const Value* widest = typed == parts.end() ? parts.data() : &*typed;
  bool mixed_integers = false;
  for (const Value& part : parts) {
    if (part.type() == widest->type()) continue;
    const ElementType common = CommonType(*widest, part);
    if (common == ElementType::kF32) return common;
    mixed_integers = !IsFloat(common);
    if (common == part.type()) widest = &part;
  }
  return mixed_integers && Bits(widest->type()) < 32 ? ElementType::kS32 : widest->type();
}

}  // namespace

Value Concat(const std::vector<Value>& parts, int64_t axis) {
  Check(!parts.empty(), "there is nothing to concatenate");
  return Apply<ConcatNode>(parts, parts[0].Axis(axis), TypeOf(parts));
}

std::vector<Loader> ConcatLoaders() {
  return {{"concat", 1, SIZE_MAX,
           [](const Record& r, const Outputs& in) { return Concat(in, r.Int("axis")); }}};
}

}  // namespace opcert
