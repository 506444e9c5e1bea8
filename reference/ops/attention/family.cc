#include "reference/ops/attention/family.h"

#include "reference/ops/built_in.h"

namespace opcert {

TypeSpec CacheTypes() { return {"C", {"f32", "f16", "bf16", "s8", "e4m3fn", "e5m2"}}; }

std::vector<OpSpec> AttentionOps() {
  return FusedAttentionOps() + std::vector{CacheAppendOp(), MergeStatesOp()} + RopeOps();
}

}  // namespace opcert
