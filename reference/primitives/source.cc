#include "reference/primitives/source.h"

#include "reference/bounds/frame.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"

namespace opcert {
namespace {

void CheckShape(const Shape& shape) {
  if (ElementCount(shape) == 0) Check(false, "the shape {} has a size below 1", ShapeText(shape));
}

// A box of an input, so that a region never touches the rest.
class InputNode : public Primitive<InputNode> {
 public:
  InputNode(std::string name, ElementType of_type, Shape whole, Box box)
      : name_(std::move(name)), whole_(std::move(whole)), start_(std::move(box.start)) {
    type = of_type;
    varies = true;
    shape = std::move(box.shape);
    CheckShape(shape);
  }

  Record Save() const override {
    Check(shape == whole_, "a region of {} cannot be stored", name_);
    return {"input", {{"name", name_}, {"type", std::string(Name(type))}, {"shape", shape}}};
  }
  const std::string& Called() const { return name_; }
  int64_t Work() const override { return 0; }
  bool OnlySelects() const override { return true; }

  std::span<const double> Borrow(const Inputs& inputs) const override {
    return shape == whole_ ? Given(inputs).values : std::span<const double>();
  }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    if constexpr (std::is_same_v<T, double>) {
      const Tensor& given = Given(in.inputs);
      ForEachRun(whole_, {start_, shape}, [&](int64_t to, int64_t from, int64_t count) {
        given.Read(from, out.subspan(to, count));
      });
    } else {
      std::vector<double> values(out.size());
      Define<double>({.inputs = in.inputs}, values);
      std::ranges::copy(values, out.begin());
    }
  }

  // Flushed numbers compare equal to each other and to zero, so any of them may stand for another.
  Errors Bound(Frame& frame) const override {
    if (!IsFloat(type) || frame.declared.keeps_subnormals) return {};
    // A float of 8 bits is flushed only as the f32 that it becomes.
    const double normal = (IsMiniFloat(type) ? kF32 : FormatOf(type)).Tiny();
    const auto count_subnormals = [&] {
      int64_t count = 0;
      for (const double value : frame.Values(this)) {
        count += static_cast<int>(value != 0) & static_cast<int>(std::abs(value) < normal);
      }
      return std::vector{static_cast<double>(count)};
    };
    if (frame.Note(this, "subnormals", count_subnormals)[0] == 0) return {};
    const std::span<const double> values = frame.Values(this);
    return EachError(values.size(), [&](size_t i) {
      return std::abs(values[i]) < normal ? Error::Between(values[i], -normal, normal)
                                          : Error::Exact(values[i]);
    });
  }

  Value Region(const Box& box, Slicer& /*slicer*/) const override {
    Box within = box;
    for (size_t axis = 0; axis < start_.size(); ++axis) within.start[axis] += start_[axis];
    return Apply<InputNode>(name_, type, whole_, within);
  }

 private:
  const Tensor& Given(const Inputs& inputs) const {
    const Tensor* tensor = inputs.Find(name_);
    Check(tensor && tensor->type == type && tensor->shape == whole_,
          "the program's input {} is missing, or has another type or shape", name_);
    return *tensor;
  }

  std::string name_;
  Shape whole_;
  Shape start_;
};

class ConstantNode : public Primitive<ConstantNode> {
 public:
  ConstantNode(Shape of_shape, std::vector<double> values) : values_(std::move(values)) {
    shape = std::move(of_shape);
    CheckShape(shape);
    Check(std::ssize(values_) == ElementCount(shape), "a constant of {} elements has {} values",
          ElementCount(shape), values_.size());
  }

  Record Save() const override { return {"constant", {{"shape", shape}, {"values", values_}}}; }
  int64_t Work() const override { return 0; }
  bool OnlySelects() const override { return true; }
  std::span<const double> Borrow(const Inputs& /*inputs*/) const override { return values_; }

  template <class T>
  void Define(const Arguments<T>& /*in*/, std::span<T> out) const {
    std::copy(values_.begin(), values_.end(), out.begin());
  }

  Errors Bound(Frame& frame) const override {
    const auto held = [&](double value) {
      return !std::isfinite(value) || frame.arithmetic.Holds(value);
    };
    if (std::ranges::all_of(values_, held)) return {};
    return EachError(values_.size(), [&](size_t i) {
      const double value = values_[i];
      if (held(value)) return Error::Exact(value);
      if (frame.arithmetic.MayOverflow(std::abs(value))) return Error::Anything();
      const double radius = frame.arithmetic.Operations(std::abs(value)).radius;
      return Error::Around(value, Spread::Worst(std::min(radius, std::abs(value))));
    });
  }

  // A part of a constant is a constant, so that it still takes the type of what it meets.
  Value Region(const Box& box, Slicer& /*slicer*/) const override {
    const Shape strides = DenseStrides(shape);
    const double* first = &values_[OffsetOf(box.start, strides)];
    std::vector<double> values;
    Walk<1>(box.shape, {strides}, [&](int64_t, const auto& at) { values.push_back(first[at[0]]); });
    return Constant(box.shape, std::move(values));
  }

 private:
  std::vector<double> values_;
};

}  // namespace

Value Input(std::string name, ElementType type, Shape shape) {
  Box whole = Box::Whole(shape);
  return Apply<InputNode>(std::move(name), type, std::move(shape), std::move(whole));
}

Value Constant(Shape shape, std::vector<double> values) {
  return Apply<ConstantNode>(std::move(shape), std::move(values));
}

bool IsConstant(const Value& value) {
  if (IsView(value)) return IsConstant(value->operands[0]);
  return dynamic_cast<const ConstantNode*>(value.get());
}

bool IsGiven(const Value& value) {
  if (value->IsIdentity() || IsView(value)) return IsGiven(value->operands[0]);
  return dynamic_cast<const InputNode*>(value.get());
}

std::string_view InputName(const Node& node) {
  const auto* input = dynamic_cast<const InputNode*>(&node);
  return input ? input->Called() : std::string_view();
}

std::vector<Loader> SourceLoaders() {
  return {{"input", 0, 0,
           [](const Record& r, const Outputs&) {
             return Input(r.Word("name"), r.Type(), r.Ints("shape"));
           }},
          {"constant", 0, 0, [](const Record& r, const Outputs&) {
             return Constant(r.Ints("shape"), r.Reals("values", ElementCount(r.Ints("shape"))));
           }}};
}

}  // namespace opcert
