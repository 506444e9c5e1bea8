#include "reference/primitives/elementwise/cast.h"

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

// The frame rounds every value to its type, so a new type is all that it takes.
class Cast : public Identity {
 public:
  Cast(const Value& x, ElementType to) : Identity(x) {
    type = to;
    Check(IsFloat(to), "a cast gives a float type, not {}", Name(to));
  }

  Record Save() const override { return {"cast", {{"type", std::string(Name(type))}}}; }
  bool OnlySelects() const override {
    const ElementType from = operands[0].type();
    return IsFloat(from) ? FormatOf(type).Holds(FormatOf(from))
                         : Bits(from) <= FormatOf(type).digits;
  }
  Errors Bound(Frame& frame) const override { return frame.Received(operands[0]); }
  Value Region(const Box& box, Slicer& slicer) const override {
    return Narrow(slicer(operands[0], box), type);
  }
};

class WholeNode : public Primitive<WholeNode> {
 public:
  WholeNode(const Value& x, ElementType to) {
    Check(!IsFloat(to), "whole numbers have an integer type, not {}", Name(to));
    operands = {x};
    shape = x.shape();
    type = to;
  }

  Record Save() const override { return {"whole", {{"type", std::string(Name(type))}}}; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    std::ranges::transform(in[0], out.begin(), Cut<T>);
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    return EachError(y.size(), [&](size_t i) {
      const Error error = x[i].error;
      const Error cut = Error::Between(y[i], Cut(error.low), Cut(error.high));
      // Out of its range, a conversion wraps or saturates.
      return Lowest(type) <= cut.low && cut.high <= Highest(type) ? cut : Error::Anything();
    });
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    return Whole(slicer(operands[0], box), type);
  }

 private:
  template <class T>
  static T Cut(const T& x) {
    return x < T(0) ? T(0) - floor(x * -1) : floor(x);
  }
};

class NamedNode : public Identity {
 public:
  NamedNode(Intermediate name, const Value& x) : Identity(x), name_(name) {}

  Record Save() const override { return {"named", {{"name", std::string(Name(name_))}}}; }
  bool OnlySelects() const override { return true; }

  Errors Bound(Frame& frame) const override {
    Errors errors = frame.Received(operands[0]);
    const FloatFormat format = frame.declared.Narrowed(name_);
    // The frame has applied the general declaration, but only to what was computed.
    const bool applied = format == frame.declared.intermediates && IsComputed(operands[0]);
    if (format == kF64 || applied || frame.IsStoredAs(this, format)) return errors;
    const std::span<const double> values = frame.Values(this);
    return EachError(values.size(), [&](size_t i) {
      return frame.arithmetic.MayRoundScaled(errors.At(i, values[i]), values[i], format);
    });
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    return Apply<NamedNode>(name_, slicer(operands[0], box));
  }

 private:
  Intermediate name_;
};

}  // namespace

Value Widen(const Value& x) { return Narrow(x, ElementType::kF32); }

Value Narrow(const Value& x, ElementType type) {
  return x.type() == type ? x : Apply<Cast>(x, type);
}

Value Whole(const Value& x, ElementType type) {
  return x.type() == type ? x : Apply<WholeNode>(x, type);
}

Value Named(std::string_view name, const Value& x) {
  return Apply<NamedNode>(ParseIntermediate(name), x);
}

std::vector<Loader> CastLoaders() {
  return {
      {"cast", 1, 1, [](const Record& r, const Outputs& in) { return Narrow(in[0], r.Type()); }},
      {"whole", 1, 1, [](const Record& r, const Outputs& in) { return Whole(in[0], r.Type()); }},
      {"named", 1, 1,
       [](const Record& r, const Outputs& in) { return Named(r.Word("name"), in[0]); }}};
}

}  // namespace opcert
