// The opencl backend: our OpenCL kernels, on buffers or on channel-packed images.
#include "backends/adapter/plugin.h"

#include "backends/opencl/declare.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/runtime/executor.h"

namespace opcert::opencl {
namespace {

using kernels::Problem;
using kernels::opencl::Checked;
using kernels::opencl::Device;
using kernels::opencl::DeviceTraits;
using kernels::opencl::Executor;
using kernels::opencl::Job;
using kernels::opencl::Plan;
using kernels::opencl::Variant;

// Plans for its op when it is made, which refuses what the device cannot run, and again in each
// run.
struct Kernel {
  Executor& executor;
  const DeviceTraits& device;
  Variant variant;
  Job job;

  void Run(const Problem& problem, const opcert_call& call) {
    Run(MakePlan(problem, device, variant), call);
  }

  void Run(Plan plan, const opcert_call& call) {
    job.plan = std::move(plan);
    DeclareSeconds(*call.host, executor.Run(job, static_cast<uint8_t>(call.poison)));
  }
};

class Session {
 public:
  static constexpr bool kCopiesViews = true;

  static void ListVariants(opcert_host& host) {
    const bool images =
        Checked([&] { return Device::Choose(host.device).getInfo<CL_DEVICE_IMAGE_SUPPORT>(); });
    host.add_variant(&host, "buffer", kEnvironment);
    if (images) host.add_variant(&host, "image", kEnvironment);
    host.add_variant(&host, "large_tile", kEnvironment);
    host.add_variant(&host, "checked", kEnvironment);
  }

  Session(opcert_host& host, std::string_view variant)
      : device_(Checked([&] { return Device(host.device); })),
        executor_(device_, variant == "checked"),
        variant_(variant == "image"        ? Variant::kImage
                 : variant == "large_tile" ? Variant::kLargeTile
                                           : Variant::kBuffer) {
    DeclareDevice(host, device_);
    // OpenCL lets a float image flush subnormals, whatever the device does in arithmetic.
    const bool keeps = device_.subnormals && variant_ != Variant::kImage;
    host.declare(&host, "subnormals", keeps ? "preserve" : "flush");
    host.declare(&host, "engine_version", device_.version.c_str());
    host.declare(&host, "nonfinite", "propagate");
    host.declare(&host, "requantization", "float_even");
    host.declare(&host, "accepts", "*.reading");
    if (variant_ == Variant::kBuffer) host.declare(&host, "accepts", "strides,aliasing,type.*");
    // It repeats the kernels of `buffer`, which on a CPU take minutes for a whole sweep.
    if (variant == "checked" && !device_.traits.gpu) host.declare(&host, "sweep_percent", "10");
    if (!device_.exact_division) {
      host.declare(&host, "division_ulps", "2.5");
      host.declare(&host, "quantize_ties", "any");
    }
  }

  std::unique_ptr<Kernel> Create(const Problem& problem, const opcert_call& call) {
    if (problem.op >= kernels::OpKind::kAddRmsNorm) RequireBuffers(call);
    return std::make_unique<Kernel>(Declared(MakePlan(problem, device_.traits, variant_), call));
  }

  adapter::RequestKernel Prepare(const kernels::Request& request, const opcert_call& call) {
    RequireBuffers(call);
    // Only these ops store 8-bit floats, and the others' profiles do not know the declaration.
    call.host->declare(call.host, "overflow", "saturate");
    return [kernel = Declared(MakePlan(request, device_.traits), call)](
               const kernels::Request& bound, const opcert_call& running) mutable {
      kernel.Run(MakePlan(bound, kernel.device), running);
    };
  }

 private:
  // In the words for any unknown op, which spares the variant its sweeps.
  void RequireBuffers(const opcert_call& call) const {
    if (variant_ != Variant::kBuffer) throw kernels::Unsupported(std::string("the op ") + call.op);
  }

  Kernel Declared(Plan plan, const opcert_call& call) {
    opcert_host* host = call.host;
    host->declare(host, "implementation", plan.implementation.c_str());
    // A reshape may change either, so both are always stated.
    host->declare(host, "sum_depth",
                  plan.sum_depth ? std::to_string(plan.sum_depth).c_str() : "any");
    host->declare(host, "softmax", plan.online_softmax ? "online" : "plain");
    return {executor_, device_.traits, variant_, {std::move(plan)}};
  }

  Device device_;
  Executor executor_;
  Variant variant_;
};

}  // namespace
}  // namespace opcert::opencl

const opcert_backend* opcert_backend_entry() {
  static const opcert_backend table =
      opcert::adapter::Plugin<opcert::opencl::Session>::Table("opencl");
  return &table;
}
