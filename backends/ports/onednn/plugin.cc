// The port of the CPU engine of oneDNN 2 and 3, on one thread.
#include <dnnl_debug.h>

#include <map>
#include <memory>

#include "backends/ports/onednn/plan.h"

namespace opcert::port::onednn {
namespace {

template <class Body>
opcert_status Translated(opcert_host* host, Body body) {
  return Guarded(host, [&] {
    try {
      body();
    } catch (const dnnl::error& error) {
      const opcert_status status = error.status == dnnl_unimplemented       ? OPCERT_UNSUPPORTED
                                   : error.status == dnnl_invalid_arguments ? OPCERT_INVALID
                                                                            : OPCERT_ERROR;
      throw Refusal(status, std::string(error.what()) + ": " + dnnl_status2str(error.status));
    }
  });
}

opcert_status ListVariants(opcert_host* host) {
  host->add_variant(host, "native", "OMP_NUM_THREADS=1\nONEDNN_MAX_CPU_ISA=ALL");
#if defined(__x86_64__)
  // For the benchmark of current peers: the best that oneDNN does without AMX.
  if (kVersion3 && __builtin_cpu_supports("avx512vnni")) {
    host->add_variant(host, "vnni", "OMP_NUM_THREADS=1\nONEDNN_MAX_CPU_ISA=AVX512_CORE_VNNI");
  }
  if (__builtin_cpu_supports("avx2")) {
    host->add_variant(host, "avx2", "OMP_NUM_THREADS=1\nONEDNN_MAX_CPU_ISA=AVX2");
  }
  if (__builtin_cpu_supports("sse4.1")) {
    host->add_variant(host, "sse41", "OMP_NUM_THREADS=1\nONEDNN_MAX_CPU_ISA=SSE41");
  }
#endif
  return OPCERT_OK;
}

opcert_status Open(opcert_host* host, const char* /*variant*/, void** session) {
  return Translated(host, [&] {
    const dnnl::version_t& version = *dnnl::version();
    const std::string text = std::to_string(version.major) + "." + std::to_string(version.minor) +
                             "." + std::to_string(version.patch);
    host->declare(host, "engine_version", text.c_str());
    host->declare(host, "device", dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()));
    *session = new Device;
  });
}

opcert_status Create(void* session, const opcert_call* request, void** op) {
  return Translated(request->host, [&] {
    static const std::map<std::string_view, void (*)(const Call&, Plan&)> kPlanners = {
        {"avgpool2d", PlanPooling},
        {"conv2d", PlanConvolution},
        {"conv_transpose2d", PlanTransposedConvolution},
        {"dequantize", PlanConversion},
        {"fully_connected", PlanFullyConnected},
        {"layer_norm", PlanLayerNorm},
        {"matmul", PlanMatmul},
        {"maxpool2d", PlanPooling},
        {"quantize", PlanConversion},
        {"softmax", PlanSoftmax}};
    const Call call(request);
    Support(kPlanners.contains(call.Op()), "the port has no primitive for this op");
    call.RequireSizes();
    auto plan = std::make_unique<Plan>(*static_cast<Device*>(session));
    kPlanners.at(call.Op())(call, *plan);
    *op = plan.release();
  });
}

opcert_status Run(void* op, const opcert_call* call) {
  return Translated(call->host, [&] { static_cast<Plan*>(op)->Run(Call(call)); });
}

constexpr opcert_backend kBackend = {
    .size = sizeof(opcert_backend),
    .abi_version = OPCERT_ABI_VERSION,
    .name = "onednn",
    .list_variants = ListVariants,
    .open = Open,
    .close = [](void* session) { delete static_cast<Device*>(session); },
    .create = Create,
    .run = Run,
    .destroy = [](void* op) { delete static_cast<Plan*>(op); }};

}  // namespace
}  // namespace opcert::port::onednn

const opcert_backend* opcert_backend_entry() { return &opcert::port::onednn::kBackend; }
