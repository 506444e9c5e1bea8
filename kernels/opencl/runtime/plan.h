// How one problem runs: regions of one device buffer, the arena, and the launches that use them.
//
// A plan is plain data. It has the tensors' addresses, so each run makes its own. Shapes travel as
// arguments, so small cases share their programs. One buffer makes a run one upload and one
// download, and puts a canary between any two regions.
#pragma once

#include <array>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "kernels/common/tensor.h"
#include "kernels/opencl/shared/arguments.h"

namespace opcert::kernels::opencl {

// What the choice of kernels depends on.
struct DeviceTraits {
  bool gpu = false;
  int64_t compute_units = 1;
  int64_t largest_buffer = INT32_MAX;
  int64_t image_width = 0, image_height = 0;
  int64_t fixes_from = INT64_MAX;  // The elements from which a kernel gets a program of its own.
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
  const void* source = nullptr;  // What it starts as, unless that is a table or poison.
  void* destination = nullptr;
  std::vector<std::byte> table;
};

struct KernelName {
  std::string file, function, defines;
  std::string fixed;  // From Plan::Fixing.
};

// The assignment that gives a kernel's argument, at compile time, the value that it has here.
#define OPCERT_FIX(member) (#member " = " + std::to_string(member) + ";")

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
  static constexpr size_t kCanaryBytes = kRegionAlignment;

  explicit Plan(const DeviceTraits& device) : device_(device) {}

  // An absent tensor gives an absent Ref.
  Ref Input(const Tensor& tensor, const char* name);
  // It starts as poison, or as the contents of `start`, which has its size.
  Ref Output(const Tensor& tensor, const char* name, const Tensor* start = nullptr);
  Ref Temporary(Region::Role role, int64_t count, const char* name, Type type = Type::kF32);

  template <class T>
  Ref Table(const std::vector<T>& values, Type type, const char* name) {
    const auto bytes = std::as_bytes(std::span(values));
    return Add({Region::Role::kTable,
                name,
                0,
                bytes.size(),
                nullptr,
                nullptr,
                {bytes.begin(), bytes.end()}},
               type);
  }

  // For a kernel over this many elements: the assignments, if a program of its own repays the
  // compiling, and else nothing.
  std::string Fixing(int64_t elements, std::initializer_list<std::string> assignments) const;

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

}  // namespace opcert::kernels::opencl
