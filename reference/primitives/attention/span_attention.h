// Attention as serving kernels do it. Each query sees a span of the keys that data decides, and the
// softmax may always be online, or split into parts that are merged.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// The values broadcast to [batch, head, query, 1], and only the first three are needed.
struct SpanAttentionOptions {
  // The query's sequence is the `length` keys from `first` on, and it stands at `position` in them.
  Value first;
  Value length;
  Value position;
  // It sees this many keys before and after its own. A negative number stands for all.
  int64_t before = -1;
  int64_t after = -1;
  // No sequence is longer. 0 stands for all the keys.
  int64_t longest = 0;

  // A score is cap * tanh(scale * key_scale * query . key / cap) + bias - slope * distance.
  double scale = 1;
  double cap = 0;  // 0 leaves the tanh out.
  Value key_scale = {};
  Value bias = {};  // May have a last axis over the keys. -infinity hides one.
  Value slope = {};
  Value sink = {};  // One more score, whose value is 0.
  Value value_scale = {};
};

// As f32. A query that has no score gets zeros and -infinity.
struct AttentionState {
  Value output;
  Value log_sum;  // Of the scores' exponentials. Its last axis is 1.
};

// Each is [batch, head, position, feature]. Consecutive heads of queries share a head of keys. A
// sequence that lies outside the keys makes the evaluation throw InputError.
AttentionState SpanAttention(const Value& query, const Value& key, const Value& value,
                             const SpanAttentionOptions& options);

}  // namespace opcert
