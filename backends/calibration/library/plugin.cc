#include "backends/calibration/library/plugin.h"

#include <algorithm>
#include <map>
#include <string>

#include "backends/adapter/plugin.h"
#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

const std::map<std::string, Family>& Families() {
  static const std::map<std::string, Family> kFamilies = {
      {"elementwise", ElementwiseFamily()},
      {"activations", ActivationFamily()},
      {"reductions", ReductionFamily()},
      {"selection", SelectionFamily()},
      {"movement", MovementFamily()},
      {"attentions", AttentionFamily()},
      {"products", ProductFamily()},
      {"experts", ExpertFamily()},
      {"quantization", QuantizationFamily()},
      {"recurrent", RecurrentFamily()},
      {"vision", VisionFamily()},
      {"gradients", GradientFamily()},
  };
  return kFamilies;
}

struct Session {
  std::string fault;
  std::map<std::string, const Kernel*, std::less<>> kernels;
};

bool Concerns(const Fault& fault, const std::string& op) {
  return (" " + std::string(fault.ops) + " ").find(" " + op + " ") != std::string::npos;
}

// The kernels that a fault concerns, or without one, all.
std::vector<const Kernel*> KernelsOf(const Fault* fault) {
  std::vector<const Kernel*> kernels;
  for (const auto& [name, family] : Families()) {
    for (const Kernel& kernel : family.kernels) {
      if (!fault || Concerns(*fault, kernel.op)) kernels.push_back(&kernel);
    }
  }
  return kernels;
}

[[noreturn]] void NoSuchVariant(const char* variant) {
  throw kernels::Unsupported("there is no variant '" + std::string(variant) +
                             "'; `opcert list backends --all` names them");
}

Session* Open(opcert_host& host, const std::vector<const Kernel*>& kernels,
              const char* fault = "") {
  auto session = std::make_unique<Session>(Session{fault});
  std::string ops;
  for (const Kernel* kernel : kernels) {
    session->kernels[kernel->op] = kernel;
    ops.append(ops.empty() ? "" : " ").append(kernel->op);
  }
  host.declare(&host, "info.ops", ops.c_str());
  // Every input is read by its strides before any output is written.
  host.declare(&host, "accepts", "strides,aliasing,type.*");
  host.declare(&host, "nonfinite", "propagate");
  return session.release();
}

opcert_status OpenCorrect(opcert_host* host, const char* /*variant*/, void** session) {
  return adapter::Guarded(host, [&] {
    host->declare(host, "info.about", "plain f32 loops for the op library");
    *session = Open(*host, KernelsOf(nullptr));
  });
}

opcert_status ListFaults(opcert_host* host) {
  return adapter::Guarded(host, [&] {
    for (const auto& [name, family] : Families()) {
      for (const Fault& fault : family.faults) host->add_variant(host, fault.name, nullptr);
    }
  });
}

opcert_status OpenFaulty(opcert_host* host, const char* variant, void** session) {
  return adapter::Guarded(host, [&] {
    for (const auto& [name, family] : Families()) {
      for (const Fault& fault : family.faults) {
        if (std::string_view(variant) != fault.name) continue;
        host->declare(host, "info.about", fault.about);
        host->declare(host, "info.class", name.c_str());
        host->declare(host, "info.source", fault.source);
        *session = Open(*host, KernelsOf(&fault), fault.name);
        return;
      }
    }
    NoSuchVariant(variant);
  });
}

opcert_status ListMethods(opcert_host* host) {
  return adapter::Guarded(host, [&] {
    for (const auto& [name, family] : Families()) {
      for (const Method& method : family.methods) host->add_variant(host, method.name, nullptr);
    }
  });
}

opcert_status OpenMethod(opcert_host* host, const char* variant, void** session) {
  return adapter::Guarded(host, [&] {
    for (const auto& [name, family] : Families()) {
      for (const Method& method : family.methods) {
        if (std::string_view(variant) != method.name) continue;
        host->declare(host, "info.about", method.about);
        std::vector<const Kernel*> kernels;
        kernels.reserve(method.kernels.size());
        for (const Kernel& kernel : method.kernels) kernels.push_back(&kernel);
        *session = Open(*host, kernels);
        return;
      }
    }
    NoSuchVariant(variant);
  });
}

opcert_status RunKernel(void* opened, const opcert_call* call) {
  return adapter::Guarded(call->host, [&] {
    const Session& session = *static_cast<const Session*>(opened);
    const auto kernel = session.kernels.find(std::string_view(call->op));
    if (kernel == session.kernels.end())
      throw kernels::Unsupported(std::string("the op ") + call->op);
    Run run(*call, session.fault);
    kernel->second->run(run);
    run.Store();
  });
}

constexpr opcert_backend Table(const char* name, decltype(opcert_backend::list_variants) list,
                               decltype(opcert_backend::open) open) {
  return {.size = sizeof(opcert_backend),
          .abi_version = OPCERT_ABI_VERSION,
          .name = name,
          .list_variants = list,
          .open = open,
          .close = [](void* session) { delete static_cast<Session*>(session); },
          .run = RunKernel};
}

}  // namespace

Family operator+(Family first, const Family& second) {
  first.kernels.insert(first.kernels.end(), second.kernels.begin(), second.kernels.end());
  first.faults.insert(first.faults.end(), second.faults.begin(), second.faults.end());
  first.methods.insert(first.methods.end(), second.methods.begin(), second.methods.end());
  return first;
}

const opcert_backend* CorrectBackend() {
  static constexpr opcert_backend kTable = Table("correct_library", nullptr, OpenCorrect);
  return &kTable;
}

const opcert_backend* MethodsBackend() {
  static constexpr opcert_backend kTable = Table("library_methods", ListMethods, OpenMethod);
  return &kTable;
}

const opcert_backend* FaultyBackend() {
  static constexpr opcert_backend kTable = Table("faulty_library", ListFaults, OpenFaulty);
  return &kTable;
}

}  // namespace opcert::library
