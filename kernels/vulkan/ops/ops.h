// The planner of each family of ops, and what they share.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "kernels/common/problem.h"
#include "kernels/common/requests.h"
#include "kernels/vulkan/plan.h"
#include "kernels/vulkan/shaders/interface.h"

namespace opcert::kernels::vulkan {

inline constexpr int kThreads = 256;
inline constexpr int kFewThreads = 64;
// Threads that keep a large GPU busy. With fewer, a reduction is shared out.
inline constexpr int64_t kBusyThreads = 1 << 16;
// lavapipe ends a thread's loops after 65,535 iterations in all, and says nothing.
inline constexpr int64_t kLoopBudget = 60'000;

struct Planning {
  const Problem& problem;
  Flavour wanted;
  Plan plan;

  // The flavour for a kernel that reduces over `lanes` threads. Only some have half arithmetic.
  Flavour FlavourFor(int64_t lanes, bool multiplies = false) const;
  // Whether a kernel of this flavour reads x and writes y without decoding or narrowing.
  bool IsNative(Flavour flavour) const;
};

void PlanLinear(Planning& planning);
bool FitsWindowKernel(const Problem& convolution);
void PlanWindow(Planning& planning);
void PlanRuns(Planning& planning);
// Everything but the work sizes.
AttentionParams AttentionGeometry(const Problem& problem);
void PlanAttention(Planning& planning);
void PlanConversion(Planning& planning);
void PlanBiasGelu(Planning& planning);

Plan PlanRequest(const Elementwise& op);
Plan PlanRequest(const Rope& op);
Plan PlanRequest(const RopeFromBase& op);
Plan PlanRequest(const Embedding& op);
Plan PlanRequest(const CacheAppend& op);
Plan PlanRequest(const Cumsum& op);
Plan PlanRequest(const TopK& op);
Plan PlanRequest(const BlockProduct& op);
Plan PlanRequest(const Fp8Product& op);
// These are empty for a flavour that would not change their shaders.
std::optional<Plan> PlanRequest(const Reduction& op, Flavour wanted);
std::optional<Plan> PlanRequest(const ArgExtreme& op, Flavour wanted);
std::optional<Plan> PlanRequest(const PagedDecode& op, Flavour wanted);

// Where a kernel writes: y itself if `direct`, and otherwise `splits` 32-bit copies of it.
RegionId ResultRegion(Planning& planning, bool direct, int64_t splits = 1);
// Narrows finished floats into y.
void Narrow(Planning& planning, RegionId results);
// Turns the raw sums of a linear op into y.
void FinishSums(Planning& planning, RegionId sums, int64_t splits);
// The weights' scales, each repeated if there are fewer than `at_least`. Empty for float weights.
std::vector<WeightScale> WeightScales(const Problem& problem, int64_t at_least = 0);

// Shaders index with 32 bits. Throws Unsupported for a size that leaves them no headroom.
int Index(int64_t value);
void RequireIndexable(const Tensor& tensor);
Divisor DivisorOf(int64_t size);
void RequireShortLoops(int64_t iterations);
// Elements in memory, padding lanes included.
int64_t StoredCount(const Tensor& tensor);

// Such a tensor is worth a pipeline of its own, whose constants fix its types and its op. Smaller
// ones share a few, which leave those kUnfixed and read them from the parameters.
inline bool IsLarge(int64_t elements) { return elements >= 1 << 20; }
inline constexpr int kUnfixed = -1;

inline bool ServesReductions(Flavour flavour) {
  return flavour == Flavour::kPlain || flavour == Flavour::kSubgroup;
}
inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int LaneBits(const Tensor& tensor) { return tensor.layout == Layout::kNc4hw4 ? 2 : 0; }
inline int Code(Type type) { return static_cast<int>(type); }
inline int64_t GroupsFor(int64_t threads) { return CeilDiv(Index(threads), kThreads); }
// The power of two at or above `wanted`, up to `most`.
inline int Lanes(int64_t wanted, int64_t most = kThreads) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(wanted, 1, most)));
}

}  // namespace opcert::kernels::vulkan
