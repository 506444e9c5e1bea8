// The clblast port, the peer of our GPU kernels in the speed benchmark: f32 conv2d through
// Convgemm, and fully_connected and matmul through GEMM.
//
// CLBlast has no bias or activation. The host applies them, outside the time that is reported.
#include "backends/adapter/plugin.h"

#include <algorithm>

#include "backends/opencl/declare.h"
// After the OpenCL bindings, which choose the API version.
#include <clblast.h>

namespace opcert::opencl {
namespace {

using clblast::Transpose;
using kernels::OpKind;
using kernels::Problem;
using kernels::Tensor;
using kernels::opencl::Checked;
using kernels::opencl::Device;
using kernels::opencl::Seconds;

constexpr clblast::Layout kRowMajor = clblast::Layout::kRowMajor;

void Require(bool holds, const char* limit) {
  if (!holds) throw kernels::Unsupported(limit);
}

void Check(clblast::StatusCode status) {
  if (status == clblast::StatusCode::kSuccess) return;
  throw std::runtime_error("CLBlast returned " + std::to_string(static_cast<int>(status)));
}

struct Operand {
  Transpose transpose;
  size_t pitch, batch_stride;
};

struct Product {
  size_t m, n, k, batches;
  Operand x, w;
};

Product ProductOf(const Problem& p) {
  const size_t n = p.y.shape.back();
  if (p.op == OpKind::kFullyConnected) {
    const size_t k = p.x.Count(1);
    return {p.y.Count() / n, n, k, 1, {Transpose::kNo, k}, {Transpose::kYes, k}};
  }
  const size_t m = p.y.shape[p.y.shape.size() - 2];
  const size_t k = p.x.shape[p.x.shape.size() - (p.transpose_x ? 2 : 1)];
  const size_t batches = p.y.Count() / (m * n);
  const auto operand = [&](const Tensor& tensor, bool transposed, size_t matrix) {
    const size_t matrices = tensor.Count() / matrix;
    Require(matrices == 1 || matrices == batches, "CLBlast steps through batches by one stride");
    return Operand{transposed ? Transpose::kYes : Transpose::kNo,
                   static_cast<size_t>(tensor.shape.back()), matrices == 1 ? 0 : matrix};
  };
  return {m, n, k, batches, operand(p.x, p.transpose_x, m * k), operand(p.w, p.transpose_w, k * n)};
}

void ApplyEpilogue(const Problem& p) {
  const int64_t plane = p.y.Count(2);
  for (int64_t i = 0, count = p.y.Count(); i < count; ++i) {
    float& value = p.y.As<float>()[i];
    if (p.bias) value += p.bias.As<float>()[i / plane % p.y.shape[1]];
    value = std::clamp(value, p.clamp_low, p.clamp_high);
  }
}

class Kernel {
 public:
  Kernel(const Device& device, const Problem& p)
      : queue_(device.queue),
        x_(device.context, CL_MEM_READ_WRITE, p.x.bytes),
        w_(device.context, CL_MEM_READ_WRITE, p.w.bytes),
        y_(device.context, CL_MEM_READ_WRITE, p.y.bytes) {
    if (p.op == OpKind::kConv2d) return;
    const Product& g = product_ = ProductOf(p);
    size_t bytes = 0;
    Check(clblast::GemmTempBufferSize<float>(kRowMajor, g.x.transpose, g.w.transpose, g.m, g.n, g.k,
                                             0, g.x.pitch, 0, g.w.pitch, 0, g.n, &queue_(), bytes));
    if (bytes > 0) temporary_ = cl::Buffer(device.context, CL_MEM_READ_WRITE, bytes);
  }

  void Run(const Problem& p, const opcert_call& call) {
    DeclareSeconds(*call.host, Checked<kernels::DeviceLost>([&] {
      queue_.enqueueWriteBuffer(x_, CL_TRUE, 0, p.x.bytes, p.x.data);
      queue_.enqueueWriteBuffer(w_, CL_TRUE, 0, p.w.bytes, p.w.data);
      queue_.enqueueFillBuffer(y_, static_cast<cl_uchar>(call.poison), 0, p.y.bytes);
      const double seconds = p.op == OpKind::kConv2d ? Convolve(p) : TimeProduct();
      queue_.enqueueReadBuffer(y_, CL_TRUE, 0, p.y.bytes, p.y.data);
      return seconds;
    }));
    ApplyEpilogue(p);
  }

 private:
  double Convolve(const Problem& p) {
    cl::Event event;
    Check(clblast::Convgemm<float>(
        clblast::KernelMode::kCrossCorrelation, p.x.shape[1], p.x.shape[2], p.x.shape[3],
        p.kernel[0], p.kernel[1], p.pad[0], p.pad[1], p.stride[0], p.stride[1], p.dilation[0],
        p.dilation[1], p.y.shape[1], p.x.shape[0], x_(), 0, w_(), 0, y_(), 0, &queue_(), &event()));
    event.wait();
    return Seconds(event);
  }

  cl::Event Multiply() {
    const Product& g = product_;
    cl::Event event;
    Check(g.batches == 1 ? clblast::Gemm(kRowMajor, g.x.transpose, g.w.transpose, g.m, g.n, g.k,
                                         1.0F, x_(), 0, g.x.pitch, w_(), 0, g.w.pitch, 0.0F, y_(),
                                         0, g.n, &queue_(), &event(), temporary_())
                         : clblast::GemmStridedBatched(
                               kRowMajor, g.x.transpose, g.w.transpose, g.m, g.n, g.k, 1.0F, x_(),
                               0, g.x.pitch, g.x.batch_stride, w_(), 0, g.w.pitch, g.w.batch_stride,
                               0.0F, y_(), 0, g.n, g.m * g.n, g.batches, &queue_(), &event()));
    return event;
  }

  // With a temporary buffer a product is several kernels, and CLBlast hands back the last one's
  // event alone. Its time is then that between the ends of two products queued back to back.
  double TimeProduct() {
    const cl::Event first = Multiply();
    const cl::Event last = temporary_() ? Multiply() : first;
    queue_.finish();
    if (!temporary_()) return Seconds(first);
    return 1e-9 * static_cast<double>(last.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                      first.getProfilingInfo<CL_PROFILING_COMMAND_END>());
  }

  cl::CommandQueue queue_;
  cl::Buffer x_, w_, y_, temporary_;
  Product product_{};
};

class Session {
 public:
  static void ListVariants(opcert_host& host) {
    Checked([&] { return Device::Choose(host.device); });
    host.add_variant(&host, "default", kEnvironment);
  }

  Session(opcert_host& host, std::string_view /*variant*/)
      : device_(Checked([&] { return Device(host.device); })) {
    DeclareDevice(host, device_);
    host.declare(&host, "subnormals", device_.subnormals ? "preserve" : "flush");
    const std::string version = "CLBlast " + std::to_string(CLBLAST_VERSION_MAJOR) + "." +
                                std::to_string(CLBLAST_VERSION_MINOR) + "." +
                                std::to_string(CLBLAST_VERSION_PATCH);
    host.declare(&host, "engine_version", version.c_str());
  }

  std::unique_ptr<Kernel> Create(const Problem& p, const opcert_call& call) const {
    const bool convolves = p.op == OpKind::kConv2d;
    Require(convolves || p.op == OpKind::kFullyConnected || p.op == OpKind::kMatmul,
            "the port has conv2d, fully_connected and matmul");
    Require(p.x.type == kernels::Type::kF32 && p.w.type == kernels::Type::kF32, "the port is f32");
    Require(p.x.layout == kernels::Layout::kNchw, "CLBlast takes nchw");
    Require(p.groups == 1, "Convgemm has no groups");
    Require(p.pad[0] == p.pad[2] && p.pad[1] == p.pad[3], "Convgemm pads both ends alike");
    call.host->declare(call.host, "implementation", convolves ? "Convgemm" : "Gemm");
    return Checked([&] { return std::make_unique<Kernel>(device_, p); });
  }

 private:
  Device device_;
};

}  // namespace
}  // namespace opcert::opencl

const opcert_backend* opcert_backend_entry() {
  static const opcert_backend table =
      opcert::adapter::Plugin<opcert::opencl::Session>::Table("clblast");
  return &table;
}
