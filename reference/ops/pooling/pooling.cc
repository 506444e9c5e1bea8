#include "reference/ops/pooling/pooling.h"

#include "reference/ops/linear/linear.h"
#include "reference/tensor/layout.h"

namespace opcert {

Schema PoolingKeys() {
  return Schema{AnyTypeKey(), ShapeKey("x")} + WindowKeys() + Schema{FlagKey("ceil", false)};
}

Signature DescribePooling(const Params& params) {
  Signature signature;
  const Window window = DescribeWindow(params, signature);
  const Shape& x = params.Ints("x");
  const Layout layout = ParseLayout(params.Word("layout"));
  const Shape y = {x[0], x[1], window.rows.output, window.columns.output};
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

}  // namespace opcert
