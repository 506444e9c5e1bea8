// The vulkan backend: its variants, and what each declares.
#include "backends/adapter/plugin.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "kernels/vulkan/matrix/planner.h"
#include "kernels/vulkan/planner.h"
#include "kernels/vulkan/runtime/device.h"

namespace opcert::kernels::vulkan {
namespace {

struct Variant {
  const char* name;
  Flavour flavour;
};

constexpr std::array<Variant, 6> kVariants = {{{"baseline", Flavour::kPlain},
                                               {"subgroup", Flavour::kSubgroup},
                                               {"f16-storage", Flavour::kHalf},
                                               {"f16-arithmetic", Flavour::kHalfMath},
                                               {"coopmat", Flavour::kMatrix},
                                               {"checked", Flavour::kPlain}}};

bool Offers(const DeviceInfo& device, const Variant& variant) {
  return std::count(device.flavours.begin(), device.flavours.end(), variant.flavour) > 0;
}

Flavour FlavourOf(std::string_view name, const DeviceInfo& device) {
  for (const Variant& variant : kVariants) {
    if (variant.name == name && Offers(device, variant)) return variant.flavour;
  }
  throw Unsupported(device.name + " has no variant " + std::string(name));
}

bool WantsValidation() {
  const char* value = std::getenv("OPCERT_VULKAN_VALIDATE");
  return value && std::string_view(value) == "1";
}

void Declare(opcert_host& host, const char* name, const std::string& value) {
  host.declare(&host, name, value.c_str());
}

class Op {
 public:
  Op(Device& device, Plan plan, opcert_host& host) : device_(device) {
    Declare(host, "implementation", plan.implementation);
    for (const auto& [name, value] : plan.declarations) Declare(host, name, value);
    plan_ = device.Prepare(std::move(plan));
  }

  // The plan points into the problem that the adapter keeps.
  void Run(const Problem& /*problem*/, const opcert_call& call) const { Run(call); }

  void Run(const opcert_call& call) const {
    const std::optional<double> seconds = device_.Run(plan_, call.poison);
    if (!seconds) return;
    std::array<char, 32> text{};
    std::to_chars(text.data(), text.data() + text.size() - 1, *seconds);
    Declare(*call.host, "device_seconds", text.data());
  }

 private:
  Device& device_;
  std::shared_ptr<const Plan> plan_;
};

class Session {
 public:
  static constexpr bool kCopiesViews = true;

  static void ListVariants(opcert_host& host) {
    const Instance instance(WantsValidation());
    const DeviceInfo device = ChooseDevice(instance.Devices(), host.device);
    // A job is one core, so lavapipe gets no pool of threads unless the user gives it one.
    const char* environment = std::getenv("LP_NUM_THREADS") ? nullptr : "LP_NUM_THREADS=0";
    for (const Variant& variant : kVariants) {
      if (Offers(device, variant)) host.add_variant(&host, variant.name, environment);
    }
  }

  Session(opcert_host& host, std::string_view variant)
      : instance_(WantsValidation()),
        info_(ChooseDevice(instance_.Devices(), host.device)),
        flavour_(FlavourOf(variant, info_)),
        device_(instance_, info_, flavour_, variant == "checked") {
    Declare(host, "device", info_.name);
    Declare(host, "driver", info_.driver + ", Vulkan " + info_.api_version);
    Declare(host, "engine_version", OPCERT_VERSION);
    // Float controls promise rounding to nearest, infinity and NaN. Subnormals stay at `flush`.
    Declare(host, "accumulator", flavour_ == Flavour::kHalfMath ? "f16" : "f32");
    Declare(host, "nonfinite", "propagate");
    Declare(host, "division_ulps", "2.5");
    Declare(host, "requantization", "float_even");
    Declare(host, "softmax", "online");
    Declare(host, "accepts", "type.*,*.reading");
    // Only elementwise.comp sees views, and no other flavour changes it.
    if (flavour_ == Flavour::kPlain) Declare(host, "accepts", "strides,aliasing");
    // A case may have to wait for its shaders to compile.
    const bool software = info_.type == VK_PHYSICAL_DEVICE_TYPE_CPU;
    Declare(host, "time_scale", software ? "20" : "4");
    if (software) Declare(host, "sweep_percent", "10");
  }

  std::unique_ptr<Op> Create(const Problem& problem, const opcert_call& call) {
    if (HasMatrices(flavour_) && !HasMatrixPlan(problem.op)) {
      throw Unsupported(std::string("the op ") + call.op);
    }
    Plan plan = HasMatrices(flavour_) ? MakeMatrixPlan(problem, info_.matrices)
                                      : MakePlan(problem, flavour_);
    return std::make_unique<Op>(device_, std::move(plan), *call.host);
  }

  adapter::RequestKernel Prepare(const Request& request, const opcert_call& call) {
    const auto kept = std::make_shared<Request>(request);
    std::optional<Plan> plan = HasMatrices(flavour_) ? std::nullopt : MakePlan(*kept, flavour_);
    if (!plan) throw Unsupported(std::string("the op ") + call.op);
    const Op op(device_, std::move(*plan), *call.host);
    return [kept, op](const Request& given, const opcert_call& running) {
      *kept = given;  // The same op, so every tensor stays where the plan points.
      op.Run(running);
    };
  }

 private:
  Instance instance_;
  DeviceInfo info_;
  Flavour flavour_;
  Device device_;
};

}  // namespace
}  // namespace opcert::kernels::vulkan

const opcert_backend* opcert_backend_entry() {
  static const opcert_backend kTable =
      opcert::adapter::Plugin<opcert::kernels::vulkan::Session>::Table("vulkan");
  return &kTable;
}
