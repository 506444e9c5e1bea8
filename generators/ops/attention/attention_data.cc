#include "generators/ops/attention/attention_data.h"
#include "generators/data/needles.h"
#include "generators/data/patterns.h"
#include "generators/ops/attention/every_key.h"

namespace opcert {
namespace {

// Each query points at one key, whose score then lies at least 128 above any different key's.
void FillDominant(double scale, Random random, Tensor& x, const Tensor& key) {
  const int64_t depth = x.shape[3];
  const int64_t keys = key.shape[2];
  const int64_t queries_per_head = x.shape[2] * x.shape[1] / key.shape[1];
  const double gain = Pow2(std::clamp(6 - Exponent(scale), 0, 12));
  EditRows(x, LastAxis(x), [=](double /*zero*/, int64_t query, int64_t d) {
    const int64_t target =
        query / queries_per_head * keys + random.After(query).Between(0, keys - 1);
    return gain * ElementOf(key, target * depth + d);
  });
}

// Makes the first feature add score(j) to every query's score of key j.
template <class Score>
void AddToScores(double query_value, double scale, Tensor& x, Tensor& key, const Score& score) {
  EditRows(x, LastAxis(x), [=](double value, int64_t /*query*/, int64_t d) {
    return d == 0 ? query_value : value;
  });
  EditRows(key, LastAxis(key), [=, keys = key.shape[2]](double value, int64_t row, int64_t d) {
    return d == 0 ? score(row % keys) / (query_value * scale) : value;
  });
}

}  // namespace

Key AttentionDataKey() {
  return DataKey({"dominant", "flat", "rising", "very_negative", "every_key", "needles"});
}

const char* DrawAttentionPattern(Dice& dice, int64_t keys, int64_t depth, int64_t width) {
  // Over many keys signed values average out, and over a long head the scores' bound is loose.
  const int bounded = keys <= 600 && depth <= 300 ? 1 : 0;
  // Of very many keys, each one matters only in `every_key`, and there only if the values are wide.
  const bool many = dice.Since(3) && keys > 2048;
  const bool wide = width * 512 >= keys;
  const int each_key = many && wide ? 160 : 24;
  const int needles = many && !wide ? 160 : 12 * (1 - bounded);
  return dice.WeightedWord("data", {{36 * bounded, "uniform"},
                                    {18, "dominant"},
                                    {12 * bounded, "flat"},
                                    {16 * bounded, "rising"},
                                    {10 * bounded, "very_negative"},
                                    {4 * bounded, "positive"},
                                    {4 * bounded, "zero_rows"},
                                    {each_key, "every_key"},
                                    {needles, "needles"}});
}

void FillAttentionPattern(const Params& params, const AttentionPlan& plan, Tensor& x, Tensor& key,
                          Tensor& value) {
  const std::string_view pattern = params.Word("data");
  const double scale = std::max(std::abs(plan.scale), 0x1p-8);
  const auto stream = [&](const char* name) { return StreamOf(params, name + plan.stream); };
  Random random = stream("x");
  Random key_random = stream("key");
  Random value_random = stream("value");
  if (pattern == "every_key") return FillEveryKey(scale, random, x, key, value);
  FillFloats(pattern == "flat" ? "ints" : pattern, 1, value_random, value);
  FillFloats(pattern == "dominant" ? "extremes" : pattern, 1, key_random, key);
  if (pattern == "dominant") return FillDominant(scale, random, x, key);
  if (pattern == "flat") return;
  // Scores spread by about 2.
  FillFloats(pattern, 6 / (scale * std::sqrt(static_cast<double>(x.shape[3]))), random, x);
  if (pattern == "rising") {
    const double step = 8 / static_cast<double>(std::min<int64_t>(key.shape[2], 64));
    AddToScores(4, scale, x, key, [=](int64_t j) { return step * static_cast<double>(j); });
  } else if (pattern == "needles") {
    AddToScores(4, scale, x, key,
                [keys = key.shape[2], from = stream("needles"), edges = plan.edges](int64_t j) {
                  return IsNeedle(from, keys, j) || std::ranges::count(edges, j) > 0 ? 24.0 : 0.0;
                });
  } else if (pattern == "very_negative") {
    // 37 is coprime to most lengths, so the scores are far apart and in no order.
    AddToScores(1024, scale, x, key, [keys = key.shape[2]](int64_t j) {
      return -65536 - 1024 * static_cast<double>((j * 37 + 1) % keys);
    });
  }
}

}  // namespace opcert
