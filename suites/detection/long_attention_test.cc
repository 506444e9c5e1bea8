// Under FlashAttention's arithmetic, `data=every_key` tells the right kernel from one whose scale
// is 2% off, and from one that loses any 16 neighbouring keys.
#include <gtest/gtest.h>

#include <numeric>

#include "generators/case/case_line.h"
#include "suites/runner/catalog.h"
#include "suites/runner/judge.h"

namespace opcert {
namespace {

constexpr int64_t kHeadSize = 128;
constexpr int64_t kBlock = 16;

// One query's sums over all keys, from which those of a block can be taken out.
class Row {
 public:
  Row(const Inputs& inputs, int64_t query) : values_(inputs["value"].All()), sums_(kHeadSize) {
    const double* q = &inputs["x"].values[query * kHeadSize];
    const std::vector<double> keys = inputs["key"].All();
    for (int64_t key = 0; key * kHeadSize < std::ssize(keys); ++key) {
      const double dot = std::inner_product(q, q + kHeadSize, &keys[key * kHeadSize], 0.0);
      weights_.push_back(std::exp(dot / std::sqrt(kHeadSize)));
      Add(key, 1);
    }
  }

  // With a `sign` of -1, this takes the key out.
  void Add(int64_t key, double sign) {
    const double weight = sign * weights_[key];
    const double* value = &values_[key * kHeadSize];
    double* sums = sums_.data();
    total_ += weight;
    for (int64_t d = 0; d < kHeadSize; ++d) sums[d] += weight * value[d];
  }

  bool LiesWithin(const Interval* allowed) const {
    for (int64_t d = 0; d < kHeadSize; ++d) {
      if (!allowed[d].Contains(RoundTo(ElementType::kBf16, sums_[d] / total_))) return false;
    }
    return true;
  }

 private:
  std::vector<double> values_;
  std::vector<double> weights_;
  std::vector<double> sums_;
  double total_ = 0;
};

struct Sizes {
  int64_t queries;
  int64_t keys;

  friend void PrintTo(const Sizes& sizes, std::ostream* out) {
    *out << sizes.queries << "x" << sizes.keys;
  }
};

class LongAttention : public testing::TestWithParam<Sizes> {};

TEST_P(LongAttention, PassesOnlyTheRightKernel) {
  const auto [queries, keys] = GetParam();
  Trial trial(
      ParseCase(fmt::format("attention type=bf16 x=1x{}x1x{} kv_heads=1 keys={} data=every_key",
                            queries, kHeadSize, keys)));
  // With the whole expectation at hand, even a large case has an interval for every output.
  trial.stages.front().Expected();
  const auto check = [&](const std::string& backend, Evidence* evidence) {
    const Variant variant = OpenBackend(backend, {.in_process = true})[0];
    WorkerLink link(variant);
    return Check(trial, link, evidence);
  };
  Evidence evidence;
  const Outcome right = check("correct:flash_attention", &evidence);
  ASSERT_EQ(right.verdict, Verdict::kPass) << right.message;
  EXPECT_TRUE(check("faulty:flash_scale_off", nullptr).Failed());

  // The lost block slides over every position, aligned or not.
  std::vector<bool> caught(keys - kBlock + 1);
  for (int64_t query = 0; query < queries; ++query) {
    const Interval* allowed = &evidence.tolerance->allowed[query * kHeadSize];
    Row row(trial.stages.front().inputs, query);
    ASSERT_TRUE(row.LiesWithin(allowed));
    for (int64_t key = 0; key < keys; ++key) {
      row.Add(key, -1);
      const int64_t first = key - kBlock + 1;
      if (first < 0) continue;
      caught[first] = caught[first] || !row.LiesWithin(allowed);
      row.Add(first, 1);
    }
  }
  EXPECT_EQ(std::count(caught.begin(), caught.end(), false), 0);
}

INSTANTIATE_TEST_SUITE_P(, LongAttention,
                         testing::Values(Sizes{1, 64}, Sizes{4, 64}, Sizes{1, 200}, Sizes{4, 1000},
                                         Sizes{1, 2048}, Sizes{4, 5000}, Sizes{1, 32768},
                                         Sizes{4, 32768}));

}  // namespace
}  // namespace opcert
