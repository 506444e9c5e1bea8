#include "reference/ops/elementwise/signatures.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Value Div(const Value& a, const Value& b) { return IsFloat(a.type()) ? a / b : TruncDivide(a, b); }

// The primitives of one element would make an integer a float.
Value Neg(const Value& x) { return IsFloat(x.type()) ? -x : Indices({1}, {0}) - x; }
Value Magnitude(const Value& x) { return IsFloat(x.type()) ? Abs(x) : Maximum(x, Neg(x)); }

}  // namespace

std::vector<OpSpec> ArithmeticOps() {
  const std::string wraps = " An integer result that overflows is not checked.";
  const std::string divisor = " An integer b is never 0.";
  return {
      OfTwoElements({"add", "y = a + b." + wraps, "ONNX Add"}, operator+),
      OfTwoElements({"sub", "y = a - b." + wraps, "ONNX Sub"}, operator-),
      OfTwoElements({"mul", "y = a * b." + wraps, "ONNX Mul"}, operator*),
      OfTwoElements(
          {"div", "y = a / b, which for integers is cut toward zero." + divisor, "ONNX Div"}, Div),
      OfTwoElements(
          {"floor_divide", "y = floor(a / b). A float quotient may be rounded first." + divisor,
           "PyTorch floor_divide"},
          FloorDivide),
      OfTwoElements({"remainder",
                     "y = a - b * floor(a / b), which has the sign of b. To compute it so in "
                     "floats, and not from fmod, declare math=library." +
                         divisor,
                     "PyTorch remainder, and for integers ONNX Mod"},
                    Remainder),
      OfTwoElements({"fmod",
                     "y = a - b * trunc(a / b), which has the sign of a. To compute it so in "
                     "floats, and not exactly, declare math=library." +
                         divisor,
                     "ONNX Mod with fmod=1"},
                    Fmod),
      OfTwoElements({"pow",
                     "y = a^b as in C, so a negative a has whole powers, and a^0 = 1. An integer b "
                     "is never negative." +
                         wraps,
                     "ONNX Pow"},
                    Pow),
      OfOneElement({"neg", "y = -x." + wraps, "ONNX Neg"}, Neg, {FloatsAndIntegers()}),
      OfOneElement({"abs", "y = |x|." + wraps, "ONNX Abs"}, Magnitude, {FloatsAndIntegers()}),
  };
}

}  // namespace opcert
