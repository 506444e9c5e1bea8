#include "reference/primitives/movement/view.h"

#include <numeric>
#include <optional>

#include "reference/bounds/frame.h"
#include "reference/primitives/loaders.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

class View : public Primitive<View> {
 public:
  View(const Value& x, Shape of_shape, Shape strides, int64_t offset)
      : strides_(std::move(strides)), offset_(offset) {
    operands = {x};
    shape = std::move(of_shape);
    type = x.type();
    const int64_t count = ElementCount(x.shape());
    Check(strides_.size() == shape.size() && ElementCount(shape) > 0 && offset >= 0,
          "a view needs positive sizes, a stride for each, and an offset from 0");
    const Shape dense = DenseStrides(shape);
    int64_t last = offset;
    identity_ = ElementCount(shape) == count;
    for (size_t axis = 0; axis < shape.size() && last < count; ++axis) {
      if (shape[axis] == 1) strides_[axis] = dense[axis];
      Check(strides_[axis] >= 0, "a view's stride is negative");
      last += Product({shape[axis] - 1, strides_[axis]});
      identity_ = identity_ && strides_[axis] == dense[axis];
    }
    Check(last < count, "a view reaches past the {} elements of its operand", count);
  }

  Record Save() const override {
    return {"view", {{"shape", shape}, {"strides", strides_}, {"offset", offset_}}};
  }
  int64_t Work() const override { return identity_ ? 0 : ElementCount(shape); }
  bool IsIdentity() const override { return identity_; }
  bool OnlySelects() const override { return true; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const T* first = &in[0][offset_];
    Walk<1>(shape, {strides_}, [&](int64_t i, const auto& at) { out[i] = first[at[0]]; });
  }

  Errors Bound(Frame& frame) const override {
    Errors from = frame.Received(operands[0]);
    if (from.AllExact() || identity_) return from;
    Errors errors(ElementCount(shape));
    Walk<1>(shape, {strides_},
            [&](int64_t i, const auto& at) { errors[i] = from[offset_ + at[0]]; });
    return errors;
  }

  // The fewer of the operand's axes have to count as one, the less of it is needed.
  Value Region(const Box& box, Slicer& slicer) const override {
    const int64_t first = offset_ + OffsetOf(box.start, strides_);
    for (size_t axes = operands[0].shape().size(); axes > 0; --axes) {
      if (Value region = RegionOver(axes, first, box.shape, slicer)) return region;
    }
    return Broadcast(operands[0], box.shape);
  }

 private:
  // Takes the operand as `axes` axes, the last of which holds all further ones. Gives no value if a
  // step of this view carries over from one of them into the next.
  Value RegionOver(size_t axes, int64_t first, const Shape& sizes, Slicer& slicer) const {
    const Shape& whole = operands[0].shape();
    const int64_t inner = ElementCount(std::span(whole).subspan(axes));
    Shape merged(whole.begin(), whole.begin() + static_cast<ptrdiff_t>(axes));
    merged.back() *= inner;
    Shape low = Coordinates(merged, first);
    Shape high = low;
    std::vector<Shape> steps;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const Shape& step = steps.emplace_back(Coordinates(merged, strides_[axis]));
      for (size_t a = 0; a < axes; ++a) high[a] += step[a] * (sizes[axis] - 1);
    }
    Box needed = Box::Whole(whole);
    for (size_t a = 0; a < axes; ++a) {
      if (high[a] >= merged[a]) return {};
      const int64_t unit = a + 1 == axes ? inner : 1;
      needed.start[a] = low[a] / unit;
      needed.shape[a] = high[a] / unit - needed.start[a] + 1;
      low[a] -= needed.start[a] * unit;
      merged[a] = needed.shape[a] * unit;
    }
    const Shape dense = DenseStrides(merged);
    Shape strides;
    for (const Shape& step : steps) strides.push_back(OffsetOf(step, dense));
    return Strided(slicer(operands[0], needed), sizes, strides, OffsetOf(low, dense));
  }

  Shape strides_;
  int64_t offset_;
  bool identity_ = false;
};

}  // namespace

Value Strided(const Value& x, Shape shape, Shape strides, int64_t offset) {
  Value view = Apply<View>(x, std::move(shape), std::move(strides), offset);
  return view->IsIdentity() && view.shape() == x.shape() ? x : view;
}

Value Reshape(const Value& x, Shape shape) {
  const int64_t count = ElementCount(x.shape());
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = count / std::max<int64_t>(1, ElementCount(shape));
  }
  if (ElementCount(shape) != count) {
    Check(false, "{} cannot be reshaped to {}", ShapeText(x.shape()), ShapeText(shape));
  }
  return Strided(x, shape, DenseStrides(shape));
}

Value Permute(const Value& x, const Shape& order) {
  const Shape dense = DenseStrides(x.shape());
  std::vector<bool> taken(dense.size());
  Shape shape;
  Shape strides;
  for (const int64_t axis : order) {
    taken[x.Axis(axis)] = true;
    shape.push_back(x.size(axis));
    strides.push_back(dense[x.Axis(axis)]);
  }
  Check(order.size() == dense.size() && std::count(taken.begin(), taken.end(), false) == 0,
        "a permutation names each of the {} axes once", x.rank());
  return Strided(x, shape, strides);
}

Value Transpose(const Value& x, int64_t first, int64_t second) {
  Shape order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.Axis(first)], order[x.Axis(second)]);
  return Permute(x, order);
}

Value Slice(const Value& x, int64_t axis, int64_t begin, int64_t end, int64_t step) {
  Check(0 <= begin && begin < end && end <= x.size(axis) && step > 0,
        "{} to {} by {} is no slice of {} elements", begin, end, step, x.size(axis));
  const size_t a = x.Axis(axis);
  Shape shape = x.shape();
  Shape strides = DenseStrides(shape);
  const int64_t offset = begin * strides[a];
  shape[a] = (end - begin + step - 1) / step;
  strides[a] *= step;
  return Strided(x, shape, strides, offset);
}

Value Crop(const Value& x, const Box& box) {
  const Shape strides = DenseStrides(x.shape());
  return Strided(x, box.shape, strides, OffsetOf(box.start, strides));
}

Value Broadcast(const Value& x, const Shape& shape) {
  if (BroadcastShape(x.shape(), shape) != shape) {
    Check(false, "{} cannot be broadcast to {}", ShapeText(x.shape()), ShapeText(shape));
  }
  return Strided(x, shape, BroadcastStrides(x.shape(), shape));
}

bool IsView(const Value& value) { return dynamic_cast<const View*>(value.get()); }

std::vector<Loader> ViewLoaders() {
  return {{"view", 1, 1, [](const Record& r, const Outputs& in) {
             return Strided(in[0], r.Ints("shape"), r.Ints("strides"), r.Int("offset"));
           }}};
}

}  // namespace opcert
