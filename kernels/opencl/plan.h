// How one problem runs: regions of one device buffer, the arena, and the launches that use them.
//
// A plan is plain data. Shapes travel as arguments, so no plan needs a program of its own. One
// buffer makes a run one upload and one download, and puts a canary between any two regions.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "kernels/common/problem.h"
#include "kernels/opencl/arguments.h"

namespace opcert::kernels::opencl {

// What the choice of kernels depends on.
struct DeviceTraits {
  bool gpu = false;
  int64_t compute_units = 1;
  int64_t largest_buffer = INT32_MAX;
  int64_t image_width = 0, image_height = 0;
};

struct Region {
  enum class Role : uint8_t {
    kInput,
    kOutput,
    kTable,    // Made by the planner.
    kScratch,  // Poisoned before every run.
    kKept,     // Written by the first run alone.
  };
  Role role;
  std::string name;
  size_t at, bytes;
  Tensor Problem::*tensor = nullptr;
  std::vector<std::byte> table;
};

struct KernelName {
  std::string file, function, defines;
};

// The images that follow a kernel's arguments.
enum class Images : uint8_t { kNone, kInput, kOutput, kBoth };

struct Launch {
  KernelName kernel;
  std::vector<std::byte> arguments;
  size_t groups = 1;
  size_t group_size = kGroupSize;
  Images images = Images::kNone;
  bool prepares = false;  // Packs constant weights: in the first run alone, and not timed.
};

class Plan {
 public:
  static constexpr size_t kCanaryBytes = 256;

  explicit Plan(const DeviceTraits& device) : device_(device) {}

  // An absent tensor gives an absent Ref.
  Ref Input(const Problem& problem, Tensor Problem::*tensor, const char* name);
  Ref Output(const Problem& problem, Tensor Problem::*tensor, const char* name);
  Ref Temporary(Region::Role role, int64_t floats, const char* name);

  template <class T>
  Ref Table(const std::vector<T>& values, Type type, const char* name) {
    const auto bytes = std::as_bytes(std::span(values));
    return Add({Region::Role::kTable, name, 0, bytes.size(), nullptr, {bytes.begin(), bytes.end()}},
               type);
  }

  // The result is valid until the next launch is added.
  template <class Arguments>
  Launch& Run(KernelName kernel, const Arguments& arguments, int64_t groups) {
    const auto bytes = std::as_bytes(std::span(&arguments, 1));
    return launches_.emplace_back(
        Launch{std::move(kernel), {bytes.begin(), bytes.end()}, static_cast<size_t>(groups)});
  }

  const DeviceTraits& Device() const { return device_; }
  const std::vector<Region>& Regions() const { return regions_; }
  const std::vector<Launch>& Launches() const { return launches_; }
  size_t Bytes() const { return bytes_; }

  std::string implementation;
  // Width and height of the input and output images, if there are any.
  std::array<std::array<size_t, 2>, 2> images{};
  int sum_depth = 0;  // 0 promises nothing.
  bool online_softmax = false;

 private:
  Ref Add(Region region, Type type);

  DeviceTraits device_;
  std::vector<Region> regions_;
  std::vector<Launch> launches_;
  size_t bytes_ = kCanaryBytes;
};

enum class Variant : uint8_t {
  kBuffer,
  kImage,
  // kBuffer takes the large GEMM tile only when it fills the device, which on a GPU no small case
  // does. This takes it at any size, so that sweeps reach it.
  kLargeTile,
};

// Throws Unsupported if the problem is too large for the device, or is not for this variant.
Plan MakePlan(const Problem& problem, const DeviceTraits& device, Variant variant);

}  // namespace opcert::kernels::opencl
