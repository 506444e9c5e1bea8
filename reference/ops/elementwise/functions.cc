// The elementary functions, and the roundings to whole numbers.
#include "reference/ops/elementwise/signatures.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Value Reciprocal(const Value& x) { return 1 / x; }
Value Ceil(const Value& x) { return -Floor(-x); }
Value Trunc(const Value& x) { return Where(Less(x, 0), Ceil(x), Floor(x)); }

}  // namespace

std::vector<OpSpec> FunctionOps() {
  return {
      OfOneElement({"exp", "y = e^x.", "ONNX Exp"}, Exp),
      OfOneElement({"log", "y = ln(x).", "ONNX Log"}, Log),
      OfOneElement(
          {"log1p", "y = ln(1 + x), with all its digits even for a tiny x.", "PyTorch log1p"},
          Log1p),
      OfOneElement({"sqrt", "y = sqrt(x).", "ONNX Sqrt"}, Sqrt),
      OfOneElement({"rsqrt", "y = 1 / sqrt(x).", "PyTorch rsqrt"}, Rsqrt),
      OfOneElement({"reciprocal", "y = 1 / x.", "ONNX Reciprocal"}, Reciprocal),
      OfOneElement({"sin", "y = sin(x), however large x is.", "ONNX Sin"}, Sin),
      OfOneElement({"cos", "y = cos(x), however large x is.", "ONNX Cos"}, Cos),
      OfOneElement({"erf", "y = erf(x).", "ONNX Erf"}, Erf),
      OfOneElement({"floor", "y is the greatest whole number up to x.", "ONNX Floor"}, Floor),
      OfOneElement({"ceil", "y is the least whole number from x on.", "ONNX Ceil"}, Ceil),
      OfOneElement(
          {"round", "y is the whole number nearest to x, and at a tie the even one.", "ONNX Round"},
          Round),
      OfOneElement({"trunc", "y is x without its fraction.", "PyTorch trunc"}, Trunc),
  };
}

}  // namespace opcert
