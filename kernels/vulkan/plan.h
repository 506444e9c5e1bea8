// A plan is what one op does on the device: regions of one buffer, and dispatches over them, in
// order. It holds no Vulkan object, and serves every run until the shapes change. It points at its
// tensors, which must outlive it: a run takes the data that they have then.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/common/tensor.h"

namespace opcert::kernels::vulkan {

// Each shader is compiled once for each flavour that applies to it.
enum class Flavour : uint8_t {
  kPlain,
  kInteger,
  kSubgroup,
  kHalf,
  kHalfMath,
  kMatrix,
  kMatrixBf16
};

constexpr bool HasMatrices(Flavour flavour) { return flavour >= Flavour::kMatrix; }

using RegionId = int;
inline constexpr RegionId kNoRegion = -1;
inline constexpr int kMaxInputs = 7;

// A band of canaries follows each region.
struct Region {
  enum class Role : uint8_t { kTable, kInput, kWritten, kUpdated };
  Role role;
  size_t offset;
  size_t bytes;  // Whole words.
  size_t band;
  std::vector<std::byte> table;
  const Tensor* input;
};

struct Kernel {
  std::string_view shader;
  Flavour flavour;
  std::vector<int32_t> constants;  // Specialization constants: threads, loads, then its own.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const Kernel&) const = default;
};

struct Dispatch {
  Kernel kernel;
  int64_t groups;
  RegionId params;
  RegionId output;
  std::vector<RegionId> inputs;  // And any second output.
};

struct Download {
  RegionId region;
  size_t offset;
  const Tensor* output;
};

class Plan {
 public:
  // kNoRegion if the tensor is absent.
  RegionId Input(const Tensor& tensor);
  // Poisoned before each run.
  RegionId Written(size_t bytes);
  RegionId Output(const Tensor& tensor);
  // An output that starts as `before`, and is only partly written.
  RegionId Updated(const Tensor& before, const Tensor& after);
  template <class T>
  RegionId Table(const std::vector<T>& entries) {
    return Bytes(std::as_bytes(std::span(entries)));
  }

  template <class Params>
  void Add(Kernel kernel, int64_t groups, const Params& params, RegionId output,
           std::vector<RegionId> inputs) {
    dispatches.push_back({std::move(kernel), groups, Bytes(std::as_bytes(std::span(&params, 1))),
                          output, std::move(inputs)});
  }

  size_t TotalBytes() const { return end_; }

  std::vector<Region> regions;
  std::vector<Dispatch> dispatches;
  std::vector<Download> downloads;
  std::string implementation;
  // What its kernels declare beyond the variant's facts, as names and values.
  std::vector<std::pair<const char*, std::string>> declarations;

 private:
  RegionId Bytes(std::span<const std::byte> bytes);
  RegionId Reserve(Region::Role role, size_t bytes);

  size_t end_ = 0;
};

}  // namespace opcert::kernels::vulkan
