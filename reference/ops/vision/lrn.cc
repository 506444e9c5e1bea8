// Local response normalization, across channels.
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {

OpSpec LrnOp() {
  return {.name = "lrn",
          .summary =
              "y = x / (bias + alpha / size * s)^beta. For channel i, s is the sum of x^2 over the "
              "channels from i - floor((size - 1) / 2) to i + ceil((size - 1) / 2) that exist.",
          .follows = "ONNX LRN",
          .inputs = {{"x", "T[n, c, h, w]"}},
          .attributes = {IntAttribute("size", 5, 1, 31), RealAttribute("alpha", 1e-4, 0, 16),
                         RealAttribute("beta", 0.75, 0.125, 2), RealAttribute("bias", 1, 0.01, 16)},
          .define = [](const OpArguments& in) -> Outputs {
            const Value x = Widen(in["x"]);
            const int64_t size = in.Int("size");
            const WindowAxes window = {{.input = x.size(1),
                                        .kernel = size,
                                        .pad_begin = (size - 1) / 2,
                                        .pad_end = size / 2,
                                        .output = x.size(1)},
                                       {.input = x.size(2), .output = x.size(2)},
                                       {.input = x.size(3), .output = x.size(3)}};
            const Value mean = Pool(Pooling::kPaddedMean, Square(x), window);
            const Value base = in.Real("bias") + in.Real("alpha") * mean;
            return {Narrow(x / Pow(base, in.Real("beta")), in.Type("T"))};
          }};
}

}  // namespace opcert
