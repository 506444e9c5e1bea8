// The port of ggml, on one thread.
#include <cstdio>
#include <map>
#include <memory>

#include "backends/ports/ggml/ops.h"

namespace opcert::port::ggml {
namespace {

struct Session {
  Device device;
  std::map<std::string_view, Op> ops;
};

// ggml refuses a request by an assertion. While a graph is built, that becomes a refusal.
class AssertionsRefuse {
 public:
  AssertionsRefuse()
      : before_(ggml_set_abort_callback(
            [](const char* message) { throw Refusal(OPCERT_INVALID, message); })) {}
  AssertionsRefuse(const AssertionsRefuse&) = delete;
  AssertionsRefuse& operator=(const AssertionsRefuse&) = delete;
  ~AssertionsRefuse() { ggml_set_abort_callback(before_); }

 private:
  ggml_abort_callback_t before_;
};

class CreatedOp {
 public:
  CreatedOp(const Session& session, const Call& call) : device_(session.device) {
    Support(session.ops.contains(call.Op()), "this device of ggml has no such op");
    op_ = session.ops.at(call.Op());
    try {
      Build(call, false);
    } catch (const NeedsRun&) {
      built_for_each_run_ = true;
    }
  }

  void Run(const Call& call) {
    if (built_for_each_run_) Build(call, true);
    graph_->Run(call);
  }

 private:
  void Build(const Call& call, bool running) {
    const AssertionsRefuse refusals;
    graph_ = std::make_unique<Graph>(device_, running);
    graph_->Output(call, 0, op_.build(*graph_, call));
    graph_->Finish(call);
  }

  const Device& device_;
  Op op_{};
  std::unique_ptr<Graph> graph_;
  bool built_for_each_run_ = false;
};

// A kernel's assertion is a crash. ggml would also attach a debugger to print the stack.
void QuietenGgml() {
  ggml_log_set(
      [](ggml_log_level level, const char* text, void* /*user*/) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  ggml_set_abort_callback([](const char* message) { std::fprintf(stderr, "%s\n", message); });
}

opcert_status ListVariants(opcert_host* host) {
  return Guarded(host, [&] {
    QuietenGgml();
    const std::vector<Variant> variants = Variants();
    Support(!variants.empty(), "this build of ggml has no device; set GGML_BACKEND_PATH to one");
    for (const Variant& variant : variants) {
      // Starting Vulkan would slow down every worker.
      host->add_variant(host, variant.name.c_str(),
                        variant.name.starts_with("vulkan") ? nullptr : "GGML_DISABLE_VULKAN=1");
    }
  });
}

std::vector<Op> OpsOf(const Device& device) {
  std::vector<Op> ops = ProductOps();
  if (device.IsAccelerator() || !device.Kind().repackers.empty()) {
    std::erase_if(ops, [](const Op& op) {
      const std::string_view name = op.name;
      return !name.ends_with("matmul") && name != "fully_connected";
    });
    return ops;
  }
  for (const auto family :
       {AttentionOps, ElementwiseOps, GradientOps, MovementOps, RecurrentOps, RowOps, VisionOps}) {
    for (const Op& op : family()) ops.push_back(op);
  }
  return ops;
}

// The products that a variant does not leave to the plain CPU.
std::string OwnProducts(const Variant& variant) {
  if (variant.name == "blas") return "min(m, n, k) >= 32";
  return variant.repackers.empty() ? "" : "n % " + std::to_string(variant.repacked_rows) + " == 0";
}

opcert_status Open(opcert_host* host, const char* name, void** opened) {
  return Guarded(host, [&] {
    QuietenGgml();
    const std::vector<Variant> variants = Variants();
    const auto variant = std::ranges::find(variants, std::string_view(name), &Variant::name);
    Support(variant != variants.end(), "the device is gone");
    auto session = std::make_unique<Session>(Session{Device(*variant), {}});
    const Device& device = session->device;
    const auto declare = [&](const std::string& key, const std::string& value) {
      if (!value.empty()) host->declare(host, key.c_str(), value.c_str());
    };
    declare("engine_version", ggml_version());
    declare("device", ggml_backend_dev_description(variant->device));
    declare("info.features", device.Features());
    declare("accepts", "type.*,strides");
    if (!device.UsesHostMemory()) {
      declare("math", "fast");
      declare("time_scale", "100");  // Kernels are compiled when they are first used.
    }
    for (const Op& op : OpsOf(device)) {
      session->ops.emplace(op.name, op);
      declare(std::string("where.") + op.name, op.where);
      declare(std::string("where.") + op.name, OwnProducts(*variant));
    }
    // Its products are large, and all of one kernel.
    if (device.IsAccelerator()) declare("sweep_percent", "10");
    *opened = session.release();
  });
}

opcert_status Create(void* session, const opcert_call* call, void** created) {
  return Guarded(call->host,
                 [&] { *created = new CreatedOp(*static_cast<Session*>(session), Call(call)); });
}

opcert_status Run(void* op, const opcert_call* call) {
  return Guarded(call->host, [&] { static_cast<CreatedOp*>(op)->Run(Call(call)); });
}

constexpr opcert_backend kBackend = {
    .size = sizeof(opcert_backend),
    .abi_version = OPCERT_ABI_VERSION,
    .name = "ggml",
    .list_variants = ListVariants,
    .open = Open,
    .close = [](void* session) { delete static_cast<Session*>(session); },
    .create = Create,
    .run = Run,
    .destroy = [](void* op) { delete static_cast<CreatedOp*>(op); }};

}  // namespace
}  // namespace opcert::port::ggml

const opcert_backend* opcert_backend_entry() { return &opcert::port::ggml::kBackend; }
