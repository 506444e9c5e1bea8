// Shares out runs between threads, for the shaders that include placement.glsl.
#pragma once

#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/runs/interface.h"

namespace opcert::kernels::vulkan {

// Where neighbouring runs lie side by side in memory, so many neighbouring threads take one each.
inline int ColumnsFor(int64_t side_by_side, bool large) {
  return static_cast<int>(
      std::bit_floor<uint64_t>(std::min<int64_t>(side_by_side, large ? 32 : 8)));
}

// Sets the lanes and chunks, given the rest.
inline void CutIntoChunks(Placement& place, int per_lane, int threads) {
  place.lanes = Lanes(CeilDiv(place.size, per_lane), threads / place.columns);
  place.chunks = Index(CeilDiv(place.size, int64_t{place.lanes} * per_lane));
}

inline int64_t GroupsFor(const Placement& place, int threads) {
  const int64_t across = CeilDiv(int64_t{place.runs.size} * place.chunks, place.columns);
  return CeilDiv(Index(across * place.columns * place.lanes), threads);
}

}  // namespace opcert::kernels::vulkan
