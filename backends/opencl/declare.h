// What every backend on an OpenCL device tells the harness about it.
#pragma once

#include <opcert/backend.h>

#include <array>
#include <charconv>

#include "kernels/opencl/runtime/device.h"

namespace opcert::opencl {

// A job is one core, and PoCL would start a thread on each for every worker.
constexpr const char* kEnvironment = "POCL_MAX_PTHREAD_COUNT=1";

inline void DeclareDevice(opcert_host& host, const kernels::opencl::Device& device) {
  host.declare(&host, "device", device.name.c_str());
  host.declare(&host, "driver", device.driver.c_str());
  host.declare(&host, "info.devices", kernels::opencl::Device::ListAll().c_str());
  // A case's time includes compiling the programs that it is the first to use.
  host.declare(&host, "time_scale", "20");
}

inline void DeclareSeconds(opcert_host& host, double seconds) {
  std::array<char, 32> text{};
  std::to_chars(text.data(), text.data() + text.size() - 1, seconds);
  host.declare(&host, "device_seconds", text.data());
}

}  // namespace opcert::opencl
