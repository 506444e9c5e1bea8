#include "reference/primitives/movement/remap.h"

#include <algorithm>
#include <cmath>

#include "reference/op/signature.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

constexpr int64_t kFill = -1;

class RemapNode : public Primitive<RemapNode> {
 public:
  RemapNode(const Value& x, size_t axis, Shape positions, double fill)
      : axis_(axis), positions_(std::move(positions)), fill_(fill) {
    operands = {x};
    type = x.type();
    shape = x.shape();
    Check(!positions_.empty(), "a remap needs at least one position");
    for (const int64_t position : positions_) {
      Check(kFill <= position && position < shape[axis],
            "the position {} is out of range for an axis of {}", position, shape[axis]);
    }
    Check(IsFloat(type) || HoldsFill(), "{} cannot be padded with {}", Name(type), fill);
    shape[axis] = std::ssize(positions_);
  }

  Record Save() const override {
    return {"remap",
            {{"axis", static_cast<int64_t>(axis_)},
             {"positions", positions_},
             {"fill", std::vector{fill_}}}};
  }
  bool OnlySelects() const override { return HoldsFill(); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const T fill = fill_;
    ForEach([&](int64_t i, int64_t from) { out[i] = from == kFill ? fill : in[0][from]; });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    if (x.errors.AllExact() && HoldsFill()) return {};
    const Error fill = frame.arithmetic.MayRound(Error::Exact(fill_), fill_, FormatOf(type));
    Errors errors(ElementCount(shape));
    ForEach([&](int64_t i, int64_t from) { errors[i] = from == kFill ? fill : x[from].error; });
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const auto first = positions_.begin() + box.start[axis_];
    Shape positions(first, first + box.shape[axis_]);
    const int64_t last = std::max<int64_t>(std::ranges::max(positions), 0);
    int64_t least = last;
    for (const int64_t position : positions) {
      if (position != kFill) least = std::min(least, position);
    }
    for (int64_t& position : positions) position -= position == kFill ? 0 : least;
    return Apply<RemapNode>(slicer(operands[0], box.Along(axis_, least, last - least + 1)), axis_,
                            std::move(positions), fill_);
  }

 private:
  bool HoldsFill() const {
    return std::isnan(fill_) ? IsFloat(type) : RoundTo(type, fill_) == fill_;
  }

  // Calls visit(index, the operand's index or kFill).
  template <class Visit>
  void ForEach(Visit visit) const {
    Shape strides = DenseStrides(operands[0].shape());
    const int64_t step = std::exchange(strides[axis_], 0);
    Shape along(shape.size());
    along[axis_] = 1;
    Walk<2>(shape, {strides, along}, [&](int64_t i, const auto& at) {
      const int64_t position = positions_[at[1]];
      visit(i, position == kFill ? kFill : at[0] + position * step);
    });
  }

  size_t axis_;
  Shape positions_;
  double fill_;
};

// beyond(position) gives the source of each position that lies outside the axis.
template <class Beyond>
Shape PaddedPositions(int64_t length, int64_t before, int64_t after, Beyond beyond) {
  const auto moderate = [](int64_t amount) {
    return -kMaxWholeElements <= amount && amount <= kMaxWholeElements;
  };
  Check(moderate(before) && moderate(after) && before + length + after > 0,
        "an axis of {} cannot be padded by {} and {}", length, before, after);
  Shape positions;
  for (int64_t p = -before; p < length + after; ++p) {
    positions.push_back(0 <= p && p < length ? p : beyond(p));
  }
  return positions;
}

int64_t Modulo(int64_t number, int64_t period) { return (number % period + period) % period; }

}  // namespace

Value Remap(const Value& x, int64_t axis, Shape positions, double fill) {
  return Apply<RemapNode>(x, x.Axis(axis), std::move(positions), fill);
}

Value Pad(const Value& x, int64_t axis, int64_t before, int64_t after, double fill) {
  return Remap(x, axis, PaddedPositions(x.size(axis), before, after, [](int64_t) { return kFill; }),
               fill);
}

Value Pad(const Value& x, int64_t axis, int64_t before, int64_t after, Padding padding) {
  const int64_t last = x.size(axis) - 1;
  return Remap(x, axis, PaddedPositions(last + 1, before, after, [&](int64_t position) {
                 if (padding == Padding::kWrap) return Modulo(position, last + 1);
                 if (padding == Padding::kEdge || last == 0) return position < 0 ? 0 : last;
                 return last - std::abs(Modulo(position, 2 * last) - last);
               }));
}

Value Flip(const Value& x, int64_t axis) {
  Shape positions;
  for (int64_t position = x.size(axis); position-- > 0;) positions.push_back(position);
  return Remap(x, axis, std::move(positions));
}

std::vector<Loader> RemapLoaders() {
  return {{"remap", 1, 1, [](const Record& r, const Outputs& in) {
             return Remap(in[0], r.Int("axis"), r.Ints("positions"), r.Reals("fill", 1)[0]);
           }}};
}

}  // namespace opcert
