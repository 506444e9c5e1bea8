#include <cmath>

#include "generators/data/filling.h"
#include "generators/ops/own_draw.h"
#include "generators/ops/refining.h"
#include "generators/ops/vision/images.h"

namespace opcert {
namespace {

// With the usual alpha, neighbours count only beside activations in the hundreds, as AlexNet's are.
// So the patterns of ordinary size grow until they do, as far as f16 has room.
void Amplify(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view data = params.Word("data");
  if (data == "large" || data == "wide" || data == "offset" || data == "outliers") return;
  const double share = params.Real("alpha") / static_cast<double>(params.Int("size"));
  const double wanted = std::clamp(std::sqrt(params.Real("bias") / share), 1.0, 4096.0);
  Edit(*inputs.Find("x"),
       [gain = Pow2(Exponent(wanted))](double value, int64_t /*index*/) { return value * gain; });
}

}  // namespace

void RefineLrn(OpGenerator& generator) {
  ShareBudget(generator, 3);
  FillAfter(generator, Amplify);
}

}  // namespace opcert
