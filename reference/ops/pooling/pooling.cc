#include "reference/ops/pooling/pooling.h"

#include "reference/ops/linear/linear.h"
#include "reference/ops/reading.h"
#include "reference/program/builder.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

// With the window that `axis` has dropped, if the case keeps it.
int64_t KeptOutputs(const Params& params, const WindowAxis& axis) {
  const bool keeps = KeepsEmptyWindow(params) && params.Int("ceil") && params.Word("pad").empty();
  const bool covered =
      axis.Position(axis.output - 1, axis.kernel - 1) + 1 >= axis.input + axis.pad_end;
  return axis.output + (keeps && !covered ? 1 : 0);
}

// Zero, as the quotient of a number about which nothing is known.
Value AnyValue(ElementType type) {
  const Value any = 1 / FiniteOnly(Constant({1}, {kInfinity}));
  return IsFloat(type) ? Narrow(any, type) : Whole(any, type);
}

}  // namespace

Schema PoolingKeys() {
  return Schema{AnyTypeKey(), ShapeKey("x")} + WindowKeys() +
         Schema{FlagKey("ceil", false), ReadingKey()};
}

Signature DescribePooling(const Params& params) {
  Signature signature;
  const Window window = DescribeWindow(params, signature);
  const Shape& x = params.Ints("x");
  const Layout layout = ParseLayout(params.Word("layout"));
  const Shape y = {x[0], x[1], KeptOutputs(params, window.rows),
                   KeptOutputs(params, window.columns)};
  signature.inputs.push_back({"x", params.Type(), x, layout});
  if (!IsFloat(params.Type())) AddQuantization("x", {1}, signature);
  signature.outputs.push_back({"y", params.Type(), y, layout});
  signature.attributes.emplace_back("ceil", params["ceil"]);
  signature.reduction = window.Taps();
  signature.work = Product({ElementCount(y), window.Taps()});
  if (signature.Valid() && signature.WithinLimits()) {
    signature.Require(!window.rows.HasEmptyWindow() && !window.columns.HasEmptyWindow(),
                      "a window holds nothing but padding; make pad or dilation smaller");
  }
  return signature;
}

Value WithEmptyWindows(const Params& params, Value pooled) {
  const WindowAxes window = WindowOf(params).Axes();
  for (const int64_t axis : {2, 3}) {
    Shape last = pooled.shape();
    if (KeptOutputs(params, window[axis - 2]) == last[axis]) continue;
    last[axis] = 1;
    pooled = Concat({pooled, Broadcast(AnyValue(pooled.type()), last)}, axis);
  }
  return pooled;
}

}  // namespace opcert
