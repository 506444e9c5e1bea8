// The port of XNNPACK's operator API, as of February 2022, on one thread.
#include <cpuinfo.h>

#include <map>
#include <optional>

#include "backends/ports/xnnpack/operator.h"

namespace opcert::port::xnnpack {

void Check(xnn_status status, const std::string& what) {
  switch (status) {
    case xnn_status_success:
      return;
    case xnn_status_invalid_parameter:
      throw Refusal(OPCERT_INVALID, what + ": invalid parameter");
    case xnn_status_unsupported_parameter:
      throw Refusal(OPCERT_UNSUPPORTED, what + ": unsupported parameter");
    case xnn_status_unsupported_hardware:
      throw Refusal(OPCERT_UNSUPPORTED, what + ": unsupported hardware");
    default:
      throw Refusal(OPCERT_ERROR, what + ": status " + std::to_string(status));
  }
}

namespace {

// A tensor in the layout of an operator: the caller's own buffer, or a copy in scratch memory.
class Staged {
 public:
  Staged(const Call& call, const opcert_tensor& tensor, opcert_layout layout)
      : tensor_(tensor), layout_(layout), data_(tensor.data) {
    if (tensor.layout == layout) return;
    data_ = call.Host()->scratch(call.Host(), tensor.bytes + XNN_EXTRA_BYTES);
    if (!data_) throw std::bad_alloc();
  }

  void* Data() const { return data_; }
  void CopyIn() const { Copy(true); }
  void CopyOut() const { Copy(false); }

 private:
  void Copy(bool in) const {
    if (data_ == tensor_.data) return;
    if (tensor_.type == OPCERT_F32) return CopyAs<uint32_t>(in);
    return tensor_.type == OPCERT_F16 ? CopyAs<uint16_t>(in) : CopyAs<uint8_t>(in);
  }

  template <class T>
  void CopyAs(bool in) const {
    const int64_t channels = tensor_.shape[1];
    const int64_t pixels = Extent(tensor_, 2, tensor_.rank);
    const int64_t given_step = tensor_.strides[tensor_.rank - 1];
    const int64_t staged_step = layout_ == OPCERT_NHWC ? channels : 1;
    for (int64_t plane = 0; plane < tensor_.shape[0] * channels; ++plane) {
      const int64_t channel = layout_ == OPCERT_NHWC ? plane % channels : 0;
      T* given = static_cast<T*>(tensor_.data) + opcert_offset(&tensor_, plane * pixels);
      T* staged = static_cast<T*>(data_) + (plane - channel) * pixels + channel;
      for (int64_t i = 0; i < pixels; ++i) {
        if (in) {
          staged[i * staged_step] = given[i * given_step];
        } else {
          given[i * given_step] = staged[i * staged_step];
        }
      }
    }
  }

  const opcert_tensor& tensor_;
  opcert_layout layout_;
  void* data_;
};

class Op {
 public:
  // An operator takes a new image size by itself, and its caches across sizes are worth testing.
  void Prepare(const Call& call) {
    static const std::map<std::string_view, Operator (*)(const Call&)> kMakers = {
        {"avgpool2d", MakeAveragePooling},
        {"conv2d", MakeConvolution},
        {"conv_transpose2d", MakeTransposedConvolution},
        {"dequantize", MakeConversion},
        {"fully_connected", MakeFullyConnected},
        {"matmul", MakeMatmul},
        {"maxpool2d", MakeMaxPooling},
        {"quantize", MakeConversion},
        {"softmax", MakeSoftmax}};
    Support(kMakers.contains(call.Op()), "XNNPACK has no operator for this op");
    call.RequireSizes();
    make_ = kMakers.at(call.Op());
    const auto window = call.Word("pad_mode").empty() ? std::nullopt : std::optional(Window(call));
    // Whether an average counts padding is settled when it is made, and SAME pads vary with size.
    const bool keep = window && window == window_ && padded_ == call.Padded();
    window_ = window;
    padded_ = call.Padded();
    if (!keep && !HasRuntimeWeights(call)) operator_ = make_(call);
  }

  void Run(const Call& call) {
    if (HasRuntimeWeights(call)) operator_ = make_(call);
    call.Declare("implementation", operator_.name.c_str());
    const Staged x(call, call.X(), operator_.layout);
    const Staged y(call, call.Y(), operator_.layout);
    x.CopyIn();
    Check(operator_.setup(operator_.handle.get(), call, x.Data(), y.Data()), "xnn_setup");
    Check(xnn_run_operator(operator_.handle.get(), nullptr), "xnn_run_operator");
    y.CopyOut();
  }

 private:
  // XNNPACK packs weights when it makes an operator.
  static bool HasRuntimeWeights(const Call& call) { return call.Find("w") && !call["w"].constant; }

  Operator (*make_)(const Call&) = nullptr;
  Operator operator_;
  std::optional<Window> window_;
  bool padded_ = false;
};

opcert_status ListVariants(opcert_host* host) {
  host->add_variant(host, "native", nullptr);
  if (!cpuinfo_initialize()) return opcert_refuse(host, OPCERT_ERROR, "cpuinfo cannot start");
  if (cpuinfo_has_x86_avx2()) host->add_variant(host, "avx2", nullptr);
  if (cpuinfo_has_x86_sse4_1()) host->add_variant(host, "sse41", nullptr);
  return OPCERT_OK;
}

// XNNPACK has no switch for instruction sets. It picks kernels once, from cpuinfo's table.
void HideInstructionsAbove([[maybe_unused]] std::string_view variant) {
#if defined(__x86_64__)
  cpuinfo_x86_isa& isa = cpuinfo_isa;
  if (variant == "native") return;
  isa.avx512f = isa.avx512bw = isa.avx512dq = isa.avx512vl = false;
  if (variant == "sse41") isa.avx2 = isa.avx = isa.fma3 = isa.f16c = isa.xop = false;
#endif
}

opcert_status Open(opcert_host* host, const char* variant, void** /*session*/) {
  return Guarded(host, [&] {
    if (!cpuinfo_initialize()) throw Refusal(OPCERT_ERROR, "cpuinfo cannot start");
    HideInstructionsAbove(variant);
    Check(xnn_initialize(nullptr), "xnn_initialize");
    host->declare(host, "engine_version", XNNPACK_VERSION);
    host->declare(host, "over_read", std::to_string(XNN_EXTRA_BYTES).c_str());
  });
}

opcert_status Create(void* /*session*/, const opcert_call* call, void** created) {
  return Guarded(call->host, [&] {
    auto op = std::make_unique<Op>();
    op->Prepare(Call(call));
    *created = op.release();
  });
}

template <void (Op::*kStep)(const Call&)>
opcert_status Step(void* op, const opcert_call* call) {
  return Guarded(call->host, [&] { (static_cast<Op*>(op)->*kStep)(Call(call)); });
}

constexpr opcert_backend kBackend = {.size = sizeof(opcert_backend),
                                     .abi_version = OPCERT_ABI_VERSION,
                                     .name = "xnnpack",
                                     .list_variants = ListVariants,
                                     .open = Open,
                                     .create = Create,
                                     .reshape = Step<&Op::Prepare>,
                                     .run = Step<&Op::Run>,
                                     .destroy = [](void* op) { delete static_cast<Op*>(op); }};

}  // namespace
}  // namespace opcert::port::xnnpack

const opcert_backend* opcert_backend_entry() { return &opcert::port::xnnpack::kBackend; }
