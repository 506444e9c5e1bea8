// Runs plans on a device. Programs are built on first use, once, and device memory is reused.
#pragma once

#include <map>

#include "kernels/opencl/runtime/device.h"
#include "kernels/opencl/runtime/plan.h"

namespace opcert::kernels::opencl {

// The latest plan of an op, and the host's copy of its arena, which keeps packed weights from run
// to run.
struct Job {
  Plan plan;
  std::vector<std::byte> arena;
  bool prepared = false;
};

class Executor {
 public:
  // `checked` kernels test every index, and so show a stray read that changes no result.
  explicit Executor(const Device& device, bool checked = false)
      : device_(device), checked_(checked) {}

  // Returns the seconds that the kernels took. Outputs and scratch start as `poison` on the device.
  // Throws CanaryHit after a stray access, Unsupported if a kernel passes a limit of the device,
  // and DeviceLost if the device fails.
  double Run(Job& job, uint8_t poison);

 private:
  cl::Program Build(const KernelName& name) const;
  cl::Kernel& Kernel(const KernelName& name);
  void CheckLimits(const Launch& launch);
  void Reserve(const Plan& plan);
  double Submit(Job& job, uint8_t poison);

  const Device& device_;
  bool checked_;
  std::map<std::string, cl::Program> programs_;
  std::map<std::string, cl::Kernel> kernels_;
  cl::Buffer arena_;
  size_t arena_bytes_ = 0;
  std::array<cl::Image2D, 2> images_;
  std::array<std::array<size_t, 2>, 2> image_sizes_{};
};

}  // namespace opcert::kernels::opencl
