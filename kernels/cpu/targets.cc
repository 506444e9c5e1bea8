#include "kernels/cpu/targets.h"

#include <hwy/highway.h>

#include <cctype>
#include <stdexcept>

#if HWY_ARCH_ARM_A64 && HWY_OS_LINUX
#include <sys/prctl.h>
#endif

namespace opcert::kernels::cpu {
namespace {

std::mutex dispatch_mutex;

std::vector<int64_t> UsableTargets() {
  std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
#if HWY_ARCH_ARM_A64 && HWY_OS_LINUX
  if ((prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) > kMostVectorBytes) std::erase(targets, HWY_SVE);
#endif
  return targets;
}

}  // namespace

std::string TargetName(int64_t target) {
  std::string name = hwy::TargetName(target);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

std::vector<std::string> IsaNames() {
  const std::lock_guard lock(dispatch_mutex);
  std::vector<std::string> names;
  for (const int64_t target : UsableTargets()) {
    names.push_back(TargetName(target));
  }
  return names;
}

std::string HighwayVersion() {
  return std::to_string(HWY_MAJOR) + "." + std::to_string(HWY_MINOR) + "." +
         std::to_string(HWY_PATCH);
}

TargetScope::TargetScope(std::string_view name) : lock_(dispatch_mutex) {
  for (const int64_t target : UsableTargets()) {
    if (TargetName(target) != name) continue;
    hwy::DisableTargets(~target);
    return;
  }
  throw std::invalid_argument("this machine has no SIMD target '" + std::string(name) + "'");
}

TargetScope::~TargetScope() { hwy::DisableTargets(0); }

}  // namespace opcert::kernels::cpu
