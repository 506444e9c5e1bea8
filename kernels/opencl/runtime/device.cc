#include "kernels/opencl/runtime/device.h"

#include <algorithm>
#include <cctype>

namespace opcert::kernels::opencl {
namespace {

std::vector<cl::Device> AllDevices() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    if (error.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
  }
  std::vector<cl::Device> all;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

std::string Lowercase(std::string_view text) {
  std::string lower;
  for (const unsigned char c : text) lower += static_cast<char>(std::tolower(c));
  return lower;
}

bool IsGpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) ==
         CL_DEVICE_TYPE_GPU;
}

std::string PlatformName(const cl::Device& device) {
  return cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>();
}

std::string VendorOptions(const cl::Device& device) {
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  if (extensions.find("cl_nv_compiler_options") == std::string::npos) return "";
  // That leaves room for two work-groups on a multiprocessor.
  std::string options = " -cl-nv-maxrregcount=128";
  // From Hopper on, one instruction converts two values to bf16, or from fp8.
  if (extensions.find("cl_nv_device_attribute_query") != std::string::npos &&
      device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() >= 9) {
    options += " -DPTX_CONVERSIONS";
  }
  return options;
}

}  // namespace

cl::Device Device::Choose(std::string_view wanted) {
  const std::vector<cl::Device> devices = AllDevices();
  if (devices.empty()) {
    throw Unsupported(
        "no OpenCL driver was found: install your GPU vendor's, or pocl-opencl-icd for the CPU");
  }
  if (wanted.empty()) {
    const auto gpu = std::find_if(devices.begin(), devices.end(), IsGpu);
    return gpu == devices.end() ? devices.front() : *gpu;
  }
  const bool index = wanted.find_first_not_of("0123456789") == std::string_view::npos;
  for (size_t i = 0; i < devices.size(); ++i) {
    const std::string name = Lowercase(devices[i].getInfo<CL_DEVICE_NAME>());
    if (index ? wanted == std::to_string(i) : name.find(Lowercase(wanted)) != std::string::npos) {
      return devices[i];
    }
  }
  throw Unsupported("no OpenCL device matches '" + std::string(wanted) + "'; there are " +
                    ListAll());
}

std::string Device::ListAll() {
  std::string list;
  int index = 0;
  for (const cl::Device& device : AllDevices()) {
    list += (index ? "; " : "") + std::to_string(index) + ": " + device.getInfo<CL_DEVICE_NAME>();
    ++index;
  }
  return list;
}

Device::Device(std::string_view wanted)
    : device(Choose(wanted)),
      context(device),
      queue(context, device, CL_QUEUE_PROFILING_ENABLE),
      traits{IsGpu(device),
             device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
             static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
             static_cast<int64_t>(device.getInfo<CL_DEVICE_IMAGE2D_MAX_WIDTH>()),
             static_cast<int64_t>(device.getInfo<CL_DEVICE_IMAGE2D_MAX_HEIGHT>()),
             IsGpu(device) ? 1 << 20 : INT64_MAX},
      name(device.getInfo<CL_DEVICE_NAME>()),
      driver(PlatformName(device) + " " + device.getInfo<CL_DRIVER_VERSION>()),
      version(device.getInfo<CL_DEVICE_VERSION>()),
      exact_division(device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() &
                     CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
      subnormals(device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_DENORM),
      largest_group(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                             device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()[0])),
      local_bytes(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      vendor_options(VendorOptions(device)) {}

std::string Describe(const cl::Error& error) {
  return std::string(error.what()) + " returned " + std::to_string(error.err());
}

double Seconds(const cl::Event& event) {
  return 1e-9 * static_cast<double>(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                    event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
}

}  // namespace opcert::kernels::opencl
