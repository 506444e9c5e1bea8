#include <gmock/gmock.h>
#include <opcert/ops.h>

#include <cmath>

namespace {

// The op: its oracle, its tolerance and its sweep all follow from this.
const std::string_view kSwiglu = opcert::RegisterOp({
    .name = "swiglu",
    .inputs = {{"gate", "T[..., n]"}, {"up", "T[..., n]"}, {"gain", "T[n] gain"}},
    .define = [](const opcert::OpArguments& in) -> opcert::Outputs {
      const opcert::Value gate = Widen(in["gate"]);
      return {Narrow(gate * Sigmoid(gate) * in["up"] * in["gain"], in.Type("T"))};
    },
});

// A kernel. opcert_load and opcert_store take any type.
void Swiglu(const opcert::KernelCall& call) {
  const opcert_tensor *gate = call["gate"], *up = call["up"], *gain = call["gain"], *y = call["y"];
  const int64_t n = call.Int("n");
  for (int64_t row = 0; row < call.Count("y") / n; ++row) {
    for (int64_t column = 0; column < n; ++column) {
      const int64_t i = row * n + column;
      const auto g = static_cast<float>(opcert_load(gate, i));
      opcert_store(y, i, g / (1 + std::exp(-g)) * opcert_load(up, i) * opcert_load(gain, column));
    }
  }
}

TEST(Swiglu, Conforms) { EXPECT_TRUE(opcert::Conforms(kSwiglu, Swiglu)); }

// An f32 kernel with a bug: the gains start again after 16 columns.
void WrongSwiglu(const opcert::KernelCall& call) {
  const float *gate = call.Input<float>("gate"), *up = call.Input<float>("up");
  const float* gain = call.Input<float>("gain");
  float* y = call.Output<float>("y");
  const int64_t n = call.Int("n");
  for (int64_t i = 0, count = call.Count("y"); i < count; ++i) {
    y[i] = gate[i] / (1 + std::exp(-gate[i])) * up[i] * gain[i % n % 16];
  }
}

TEST(Swiglu, AWrongKernelFailsAndShrinks) {
  const testing::AssertionResult result =
      opcert::Conforms(kSwiglu, WrongSwiglu, {.types = {"f32"}});
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), testing::ContainsRegex("case +swiglu gate=17\\b"));
}

}  // namespace
