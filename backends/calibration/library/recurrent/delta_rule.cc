// The gated delta rule in chunks, as prefill kernels have it: the updates of a chunk are solved for
// together, and its decays are differences of a running sum of g.
#include <algorithm>
#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

constexpr int64_t kChunk = 32;

using Vector = std::vector<float>;

float Dot(const Vector& a, const Vector& b) {
  float sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

void AddScaled(Vector& to, float factor, const Vector& from) {
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

Vector Row(const Array& array, int64_t row, bool normalized, float scale) {
  Vector values(array.Size(-1));
  for (int64_t i = 0; i < array.Size(-1); ++i) values[i] = array(row * array.Size(-1) + i);
  const float norm = normalized ? std::sqrt(Dot(values, values) + 1e-6F) : 1;
  for (float& value : values) value = value / norm * scale;
  return values;
}

struct Token {
  Vector key;
  Vector update;
  float log_decay;  // From the start of its chunk.
};

// What `key` reads, at this decay, of the state before a chunk and of the chunk's tokens so far.
Vector Recall(const std::vector<Vector>& state, const std::vector<Token>& tokens, const Vector& key,
              float log_decay) {
  Vector sum(state[0].size());
  const float decay = std::exp(log_decay);
  for (size_t i = 0; i < key.size(); ++i) AddScaled(sum, key[i] * decay, state[i]);
  for (const Token& token : tokens) {
    AddScaled(sum, Dot(key, token.key) * std::exp(log_decay - token.log_decay), token.update);
  }
  return sum;
}

void EndChunk(const Run& run, const std::vector<Token>& tokens, std::vector<Vector>& state) {
  const bool zero_tail = run.Faulty("delta_rule_short_chunk_no_decay") && tokens.size() < kChunk;
  const float last = zero_tail ? 0 : tokens.back().log_decay;
  const float decay = std::exp(last);
  for (Vector& row : state) {
    for (float& element : row) element *= decay;
  }
  for (const Token& token : tokens) {
    const float left = std::exp(last - token.log_decay);
    for (size_t i = 0; i < state.size(); ++i)
      AddScaled(state[i], token.key[i] * left, token.update);
  }
}

void GatedDeltaRule(Run& run) {
  const Array& q = run["q"];
  const Array& k = run["k"];
  const Array& v = run["v"];
  const Array& g = run["g"];
  const Array& beta = run["beta"];
  const int64_t length = q.Size(1);
  const int64_t depth = q.Size(3);
  const int64_t heads = v.Size(2);
  const int64_t width = v.Size(3);
  const bool l2norm = run.Int("l2norm") != 0;
  const float scale =
      run.Real("scale") != 0 ? run.Real("scale") : 1 / std::sqrt(static_cast<float>(depth));
  for (int64_t sequence = 0; sequence < v.Size(0) * heads; ++sequence) {
    const int64_t head = sequence % heads;
    if (run.Faulty("delta_rule_loops_over_key_heads") && head >= q.Size(2)) continue;
    std::vector<Vector> state(depth, Vector(width));
    for (int64_t i = 0; i < depth && run.Has("state"); ++i) {
      state[i] = Row(run["state"], sequence * depth + i, false, 1);
    }
    std::vector<Token> tokens;
    for (int64_t t = 0; t < length; ++t) {
      const int64_t at = (sequence / heads * length + t) * heads + head;
      const int64_t shared = at / (heads / q.Size(2));
      const float log_decay = (tokens.empty() ? 0 : tokens.back().log_decay) + g(at);
      Token token = {Row(k, shared, l2norm, 1), Row(v, at, false, beta(at)), log_decay};
      AddScaled(token.update, -beta(at), Recall(state, tokens, token.key, log_decay));
      tokens.push_back(std::move(token));
      std::ranges::copy(Recall(state, tokens, Row(q, shared, l2norm, scale), log_decay),
                        run.Out().values.begin() + at * width);
      if (tokens.size() < kChunk && t + 1 < length) continue;
      EndChunk(run, tokens, state);
      tokens.clear();
    }
    for (int64_t i = 0; i < depth; ++i) {
      std::ranges::copy(state[i], run.Out(1).values.begin() + (sequence * depth + i) * width);
    }
  }
}

}  // namespace

Family DeltaRuleKernels() {
  return {.kernels = {{"gated_delta_rule", GatedDeltaRule}},
          .faults = {{"delta_rule_short_chunk_no_decay", "gated_delta_rule",
                      "a last chunk of under 32 steps takes its total decay from a tail of zeros",
                      "https://github.com/gittensor-ai-lab/sparkinfer/pull/604"},
                     {"delta_rule_loops_over_key_heads", "gated_delta_rule",
                      "only as many value heads are computed as there are key heads",
                      "https://github.com/ohdearquant/lattice/issues/262"}}};
}

}  // namespace opcert::library
