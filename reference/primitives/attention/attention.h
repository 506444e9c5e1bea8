// softmax(scale * query * key' + mask) * value, fused or not.
#pragma once

#include <optional>

#include "reference/program/value.h"

namespace opcert {

struct AttentionOptions {
  double scale = 1;
  // Query i sees the keys up to i plus this. Without it, all.
  std::optional<int64_t> lookahead;
  // Broadcast to [batch, head, query, key]. A float is added, and a false hides the key.
  Value mask;
};

// Each is [batch, head, position, feature]. Consecutive heads of queries share a head of keys.
Value Attention(const Value& query, const Value& key, const Value& value,
                const AttentionOptions& options);

}  // namespace opcert
