#include "reference/ops/built_in.h"
#include "reference/ops/products/products.h"

namespace opcert {

std::vector<OpSpec> ProductOps() {
  std::vector<OpSpec> all;
  for (const auto part : {FusedProductOps, ScaledProductOps, MicroscaledProductOps, GgufOps}) {
    for (OpSpec& spec : part()) all.push_back(std::move(spec));
  }
  return all;
}

}  // namespace opcert
