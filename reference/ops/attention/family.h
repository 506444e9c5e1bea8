// The parts of the family, by file.
#pragma once

#include <vector>

#include "reference/spec/op_spec.h"

namespace opcert {

std::vector<OpSpec> FusedAttentionOps();
std::vector<OpSpec> RopeOps();
OpSpec CacheAppendOp();
OpSpec MergeStatesOp();

// What a cache of keys and values may hold.
TypeSpec CacheTypes();

}  // namespace opcert
