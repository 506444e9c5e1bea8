// One OpenCL device with its context and profiling queue, reached through the ICD loader.
#pragma once

#include <CL/opencl.hpp>
#include <string>
#include <string_view>

#include "kernels/opencl/runtime/plan.h"

namespace opcert::kernels::opencl {

class Device {
 public:
  // `wanted` is an index into all platforms' devices, or part of a name. If it is empty, the first
  // GPU is taken, or else the first device. Throws Unsupported, saying what to install or choose.
  static cl::Device Choose(std::string_view wanted);
  // "0: name; 1: name".
  static std::string ListAll();

  explicit Device(std::string_view wanted);

  cl::Device device;
  cl::Context context;
  cl::CommandQueue queue;
  DeviceTraits traits;
  std::string name, driver, version;
  bool exact_division, subnormals;
  size_t largest_group, local_bytes;
  std::string vendor_options;  // For the compiler.
};

// "clFinish returned -5".
std::string Describe(const cl::Error& error);

// The time of one finished command, by the device's timer.
double Seconds(const cl::Event& event);

// Runs `action`, and turns a failed API call into `Failure`, with its name and code.
template <class Failure = std::runtime_error, class Action>
auto Checked(Action action) {
  try {
    return action();
  } catch (const cl::Error& error) {
    throw Failure(Describe(error));
  }
}

}  // namespace opcert::kernels::opencl
