// Tensors of positions, which are data and so must be checked.
#pragma once

#include <string>
#include <vector>

#include "kernels/cpu/stream/tile.h"

namespace opcert::kernels::cpu::stream {

// Throws std::out_of_range unless each is at least `low` and below `end`.
inline std::vector<int64_t> ReadIndices(const Engine& engine, const Tensor& tensor,
                                        const char* name, int64_t low, int64_t end) {
  std::vector<int64_t> indices(tensor.Count());
  Load(engine, tensor.type, tensor.data, tensor.Count(), indices.data());
  for (const int64_t index : indices) {
    if (index >= low && index < end) continue;
    throw std::out_of_range(std::string(name) + " holds " + std::to_string(index) +
                            ", which is not from " + std::to_string(low) + " to " +
                            std::to_string(end - 1));
  }
  return indices;
}

}  // namespace opcert::kernels::cpu::stream
