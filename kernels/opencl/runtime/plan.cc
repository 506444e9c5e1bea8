#include "kernels/opencl/runtime/plan.h"

#include <algorithm>
#include <numeric>

#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

static_assert(kTypeBf16 == static_cast<int>(Type::kBf16) &&
              kTypeS8 == static_cast<int>(Type::kS8) && kTypeS4 == static_cast<int>(Type::kS4) &&
              kTypeBool == static_cast<int>(Type::kBool) &&
              kTypeE2m1 == static_cast<int>(Type::kE2m1) &&
              kTypeQ40 == static_cast<int>(Type::kQ4_0) &&
              kTypeQ80 == static_cast<int>(Type::kQ8_0) &&
              kTypeQ4K == static_cast<int>(Type::kQ4K) && kTypeQ6K == static_cast<int>(Type::kQ6K));

namespace {

int ElementBytes(Type type) { return std::max(ElementBits(type) / 8, 1); }

}  // namespace

Ref Plan::Input(const Tensor& tensor, const char* name) {
  if (!tensor) return {};
  return Add({Region::Role::kInput, name, 0, tensor.bytes, tensor.data}, tensor.type);
}

Ref Plan::Output(const Tensor& tensor, const char* name, const Tensor* start) {
  if (!tensor) return {};
  return Add(
      {Region::Role::kOutput, name, 0, tensor.bytes, start ? start->data : nullptr, tensor.data},
      tensor.type);
}

Ref Plan::Temporary(Region::Role role, int64_t count, const char* name, Type type) {
  return Add({role, name, 0, static_cast<size_t>(count * ElementBytes(type))}, type);
}

Ref Plan::Add(Region region, Type type) {
  region.at = bytes_;
  const int64_t end = RoundUp(region.at + region.bytes, kCanaryBytes) + kCanaryBytes;
  const int64_t limit = std::min(device_.largest_buffer, int64_t{UINT32_MAX} * kRegionAlignment);
  if (end > limit) {
    throw Unsupported("the tensors need more than " + std::to_string(limit) +
                      " bytes of device memory");
  }
  // Kernels index with an int, and form indices a little past the end before they clamp them.
  constexpr size_t kMostElements = INT32_MAX - (1 << 16);
  if (region.bytes * 8 / ElementBits(type) > kMostElements) {
    throw Unsupported(region.name + " has over " + std::to_string(kMostElements) + " elements");
  }
  bytes_ = end;
  const Region& added = regions_.emplace_back(std::move(region));
  return {static_cast<unsigned>(added.at / kRegionAlignment), static_cast<int>(type),
          static_cast<unsigned>(added.bytes / ElementBytes(type)), ElementBytes(type)};
}

std::string Plan::Fixing(int64_t elements, std::initializer_list<std::string> assignments) const {
  if (elements < device_.fixes_from) return "";
  return std::accumulate(assignments.begin(), assignments.end(), std::string());
}

}  // namespace opcert::kernels::opencl
