#include "generators/data/filling.h"

#include <gtest/gtest.h>

#include "generators/case/case_line.h"
#include "generators/case/testing.h"
#include "generators/draw/schedule.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

Inputs Filled(const Case& test, bool in_memory) {
  const Signature signature = test.Describe();
  Inputs inputs;
  for (const TensorSpec& spec : signature.inputs) {
    inputs.tensors.push_back(BlankTensor(spec, in_memory || ElementCount(spec.shape) == 1));
  }
  test.kind->generator.fill(test.params, signature, inputs);
  return inputs;
}

void ExpectSameParts(const Tensor& held, const Tensor& made, Random& random) {
  // Unused slots hold NaN.
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  ASSERT_TRUE(std::ranges::equal(made.All(), held.values, same)) << held.name;
  const int64_t first = random.Between(0, std::ssize(held.values) - 1);
  std::vector<double> part(random.Between(1, std::ssize(held.values) - first));
  made.Read(first, part);
  EXPECT_TRUE(std::equal(part.begin(), part.end(), held.values.begin() + first, same));

  const std::string whole = Pack(held);
  const int64_t start = random.Between(0, std::ssize(whole) - 1) / 8 * 8;
  std::string bytes = std::string(whole.size() - start, '?').substr(0, 8 * random.Between(1, 49));
  PackPart(made, start, bytes);
  EXPECT_EQ(bytes, whole.substr(start, bytes.size()));
}

TEST(Filling, AnyPartOfAnyPatternCanBeMadeAlone) {
  Random random(0, "parts");
  for (const CaseKind& kind : AllCaseKinds()) {
    const std::vector<std::string>& patterns = Params(kind.keys).FindKey("data")->words;
    size_t drawn = 0;
    const auto visit = [&](Case test) {
      test.params.SetWord("data", patterns[drawn++ % patterns.size()]);
      SCOPED_TRACE(CaseLine(test));
      const Inputs held = Filled(test, true);
      const Inputs made = Filled(test, false);
      for (const Tensor& tensor : held.tensors) ExpectSameParts(tensor, made[tensor.name], random);
      return !testing::Test::HasFailure();
    };
    DrawUnscheduled({.kind = &kind}, ShareOf(kind, 20) * std::ssize(patterns), visit,
                    Budget{20'000});
  }
}

TEST(Filling, APartOfStoredBytesUnpacksAlone) {
  Random random(0, "bytes");
  for (const Layout layout : {Layout::kNchw, Layout::kNhwc, Layout::kNc4hw4}) {
    Tensor tensor = BlankTensor({"x", ElementType::kS4, {2, 5, 3, 7}, layout}, true);
    FillWith(tensor, random, [](Random& from) { return from.Whole(-8, 7); });
    for (int64_t first = 0; first < 150; ++first) {
      std::vector<double> part(60);
      UnpackPart(tensor, Pack(tensor), first, part);
      EXPECT_TRUE(std::equal(part.begin(), part.end(), tensor.values.begin() + first));
    }
  }
}

}  // namespace
}  // namespace opcert
