#include "kernels/vulkan/plan.h"

namespace opcert::kernels::vulkan {
namespace {

// The most that any device may ask of a descriptor's offset. Also the least band of canaries.
constexpr size_t kAlignment = 256;

size_t RoundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

RegionId Plan::Reserve(Region::Role role, size_t bytes) {
  const size_t words = RoundUp(bytes, 4);
  const size_t extent = RoundUp(words, kAlignment) + kAlignment;
  regions.push_back({.role = role, .offset = end_, .bytes = words, .band = extent - words});
  end_ += extent;
  return static_cast<RegionId>(regions.size()) - 1;
}

RegionId Plan::Bytes(std::span<const std::byte> bytes) {
  const RegionId id = Reserve(Region::Role::kTable, bytes.size());
  regions[id].table.assign(bytes.begin(), bytes.end());
  return id;
}

RegionId Plan::Input(const Tensor& tensor) {
  if (!tensor) return kNoRegion;
  const RegionId id = Reserve(Region::Role::kInput, tensor.bytes);
  regions[id].input = &tensor;
  return id;
}

RegionId Plan::Written(size_t bytes) { return Reserve(Region::Role::kWritten, bytes); }

RegionId Plan::Output(const Tensor& tensor) {
  const RegionId id = Written(tensor.bytes);
  downloads.push_back({id, 0, &tensor});
  return id;
}

RegionId Plan::Updated(const Tensor& before, const Tensor& after) {
  const RegionId id = Output(after);
  regions[id].role = Region::Role::kUpdated;
  regions[id].input = &before;
  return id;
}

}  // namespace opcert::kernels::vulkan
