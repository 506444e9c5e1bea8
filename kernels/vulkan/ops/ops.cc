#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {

Flavour Planning::FlavourFor(int64_t lanes, bool multiplies) const {
  if (!IsFloat(problem.x.type)) return Flavour::kInteger;
  if (wanted == Flavour::kSubgroup && lanes == 1) return Flavour::kPlain;
  if (wanted == Flavour::kHalfMath && !(multiplies && IsFloat(problem.w.type))) {
    return Flavour::kPlain;
  }
  return wanted;
}

bool Planning::IsNative(Flavour flavour) const {
  return problem.x.type == Type::kF32 || flavour == Flavour::kHalf || flavour == Flavour::kHalfMath;
}

int Index(int64_t value) {
  constexpr int64_t kLimit = int64_t{1} << 30;
  if (value <= -kLimit || value >= kLimit) throw Unsupported("a size or offset reaches 2^30");
  return static_cast<int>(value);
}

void RequireIndexable(const Tensor& tensor) {
  Index(static_cast<int64_t>(tensor.bytes) * 8 / ElementBits(tensor.type));
}

// Exact for dividends below 2^31: the multiplier is 2^(31 + shift) / size, rounded up.
Divisor DivisorOf(int64_t size) {
  const auto shift = static_cast<int>(std::bit_width<uint32_t>(Index(size) - 1));
  return {Index(size), static_cast<int>(CeilDiv(int64_t{1} << (31 + shift), size)), shift};
}

void RequireShortLoops(int64_t iterations) {
  if (iterations > kLoopBudget) throw Unsupported("one thread would loop over 60,000 times");
}

int64_t StoredCount(const Tensor& tensor) {
  if (tensor.layout != Layout::kNc4hw4) return tensor.Count();
  return tensor.Count() / tensor.shape[1] * CeilDiv(tensor.shape[1], 4) * 4;
}

std::vector<WeightScale> WeightScales(const Problem& problem, int64_t at_least) {
  if (!problem.w_scale) return {};
  const int64_t count = problem.w_scale.Count();
  std::vector<WeightScale> scales(std::max(count, at_least));
  for (int64_t i = 0; i < std::ssize(scales); ++i) {
    scales[i] = {problem.w_scale.As<float>()[i % count],
                 static_cast<float>(problem.w_zero_point.As<int32_t>()[i % count]),
                 problem.w_offset ? problem.w_offset.As<float>()[i % count] : 0};
  }
  return scales;
}

}  // namespace opcert::kernels::vulkan
