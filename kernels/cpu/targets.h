// Which SIMD target a table of microkernels is filled from. A source file that Highway compiles
// once per target exports a function that fills its table, and calls it so:
//
//   const TargetScope scope(name);
//   HWY_DYNAMIC_DISPATCH(FillTable)(table);
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace opcert::kernels::cpu {

// Buffers have slack for no more, so an SVE with longer vectors is not used.
inline constexpr int kMostVectorBytes = 64;

// The targets that were compiled and that this machine runs, best first.
std::vector<std::string> IsaNames();
std::string TargetName(int64_t target);
std::string HighwayVersion();

// While it lives, Highway dispatches to the named target. That choice is process-wide, so other
// scopes wait, and none may nest.
class TargetScope {
 public:
  // Throws std::invalid_argument for a name that is not in IsaNames().
  explicit TargetScope(std::string_view name);
  ~TargetScope();

 private:
  std::lock_guard<std::mutex> lock_;
};

}  // namespace opcert::kernels::cpu
