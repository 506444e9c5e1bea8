// The cpu backend: our Highway kernels as an ordinary plugin.
#include "backends/adapter/plugin.h"

#include <fstream>
#include <string>

#include "kernels/cpu/amx.h"
#include "kernels/cpu/request_kernel.h"

namespace opcert {
namespace {

namespace cpu = kernels::cpu;

// Both run on the best SIMD target.
constexpr std::string_view kThreads = "threads";
constexpr std::string_view kWinograd = "winograd";

int ThreadCount() {
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 2, 8);
}

std::string ProcessorName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != line.npos) return line.substr(colon + 2);
  }
  return "CPU";
}

class DeclaringKernel {
 public:
  explicit DeclaringKernel(std::unique_ptr<cpu::Kernel> kernel) : kernel_(std::move(kernel)) {}

  // Declared here, not in create: weights that come at run time can change the path.
  void Run(const kernels::Problem& problem, const opcert_call& call) {
    kernel_->Run(problem);
    const cpu::Traits& traits = kernel_->Describe();
    if (traits.implementation == declared_) return;
    declared_ = traits.implementation;
    const auto declare = [&](const char* name, const std::string& value) {
      call.host->declare(call.host, name, value.c_str());
    };
    declare("implementation", declared_);
    if (traits.winograd) declare("winograd", "2");
    if (traits.online_softmax) declare("softmax", "online");
    if (traits.bounded_sums) declare("sum_depth", std::to_string(cpu::kSumDepth));
  }

 private:
  std::unique_ptr<cpu::Kernel> kernel_;
  const char* declared_ = nullptr;
};

class Session {
 public:
  static constexpr bool kCopiesViews = true;

  static void ListVariants(opcert_host& host) {
    for (const std::string& name : cpu::IsaNames()) host.add_variant(&host, name.c_str(), nullptr);
    host.add_variant(&host, kThreads.data(), nullptr);
    host.add_variant(&host, kWinograd.data(), nullptr);
    if (cpu::HasAmx()) host.add_variant(&host, cpu::kAmx.data(), nullptr);
  }

  Session(opcert_host& host, std::string_view variant)
      : engine_(variant == kThreads || variant == kWinograd ? cpu::IsaNames().at(0) : variant,
                variant == kThreads ? ThreadCount() : 1, variant == kWinograd) {
    const std::pair<const char*, std::string> declarations[] = {
        {"accepts", "strides,far_strides,aliasing,type.*,*.reading"},
        {"heap", "guarded"},
        {"nonfinite", "propagate"},
        {"subnormals", "preserve"},
        {"requantization", "float_even"},
        {"engine_version", "Highway " + cpu::HighwayVersion()},
        {"device", ProcessorName() + " (" + engine_.isa.name + ")"},
        {"info.threads", std::to_string(engine_.pool.Threads())}};
    for (const auto& [name, value] : declarations) host.declare(&host, name, value.c_str());
  }

  std::unique_ptr<DeclaringKernel> Create(const kernels::Problem& problem,
                                          const opcert_call& /*call*/) {
    return std::make_unique<DeclaringKernel>(engine_.Create(problem));
  }

  adapter::RequestKernel Prepare(const kernels::Request& request, const opcert_call& call) {
    cpu::RequestKernel kernel = cpu::Prepare(engine_, request);
    if (!kernel.run) throw kernels::Unsupported(std::string("the op ") + call.op);
    for (const auto& [name, value] : kernel.declarations) {
      call.host->declare(call.host, name, value.c_str());
    }
    return [run = std::move(kernel.run)](const kernels::Request& given, const opcert_call&) {
      run(given);
    };
  }

 private:
  cpu::Engine engine_;
};

}  // namespace
}  // namespace opcert

const opcert_backend* opcert_backend_entry() {
  static const opcert_backend kTable = opcert::adapter::Plugin<opcert::Session>::Table("cpu");
  return &kTable;
}
