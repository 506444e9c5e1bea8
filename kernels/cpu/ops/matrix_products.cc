// fully_connected and matmul.
#include "kernels/cpu/gemm_filters.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

int64_t FromEnd(const Tensor& tensor, size_t i) {
  return i < tensor.shape.size() ? tensor.shape[tensor.shape.size() - 1 - i] : 1;
}

class FullyConnected : public Kernel {
 public:
  explicit FullyConnected(Engine& engine) : Kernel(engine), filters_(isa_) {}

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    filters_.Pack(p, 1, memory);
    constexpr const char* kNames[] = {"gemm_f32", "gemm_dequantized", "gemm_s16", "gemm_u8s8",
                                      "gemm_amx"};
    traits_.implementation = kNames[static_cast<int>(filters_.Kind())];
  }

  void Compute(const Problem& p) override {
    const void* x = ReadRows(p, scratch_);
    if (!filters_.ReadsInPlace()) {
      void* converted = scratch_.Take<uint8_t>(p.x.Count() * filters_.InputSize());
      filters_.ConvertInput(x, p.x.Count(), converted);
      x = converted;
    }
    const int64_t depth = FilterExtent(p).channels;
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      filters_.Apply({x, p.x.Count() / depth, depth * filters_.InputSize()}, kOneTap, y, pool_);
    });
  }

  GemmFilters filters_;
};

class Matmul : public Kernel {
 public:
  Matmul(Engine& engine, const Problem& p)
      : Kernel(engine),
        depth_(FromEnd(p.w, p.transpose_w ? 0 : 1)),
        columns_(FromEnd(p.y, 0)),
        w_batches_(p.w.Count() / depth_ / columns_),
        matrices_(isa_) {
    traits_.implementation = w_batches_ == 1 ? "gemm_f32" : "gemm_f32_batched";
  }

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    const float* w = memory.Floats(p.w);
    matrices_.ResetCompact(w_batches_, depth_, columns_);
    for (int64_t i = 0; i < w_batches_; ++i) {
      matrices_.Pack(i, w + i * depth_ * columns_, FromEnd(p.w, 0), p.transpose_w);
    }
  }

  // Which of an operand's matrices a matrix of y comes from.
  static int64_t Broadcast(const Tensor& operand, const Tensor& y, int64_t batch) {
    int64_t index = 0;
    int64_t step = 1;
    for (size_t i = 2; i < y.shape.size(); ++i) {
      index += batch % FromEnd(y, i) % FromEnd(operand, i) * step;
      step *= FromEnd(operand, i);
      batch /= FromEnd(y, i);
    }
    return index;
  }

  void Compute(const Problem& p) override {
    const auto* x = static_cast<const float*>(ReadRows(p, scratch_));
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      const auto product = [&](int64_t batch, int64_t rows) {
        return Gemm{.kernel = isa_.gemm_f32,
                    .a = {x + Broadcast(p.x, p.y, batch) * rows * depth_, rows, 4 * depth_},
                    .b = matrices_,
                    .first_matrix = Broadcast(p.w, p.y, batch),
                    .y = static_cast<float*>(y) + batch * rows * columns_,
                    .y_stride = columns_};
      };
      // With one w, the batches of x are simply more rows.
      if (w_batches_ == 1) return Multiply(product(0, p.y.Count() / columns_), pool_);
      const int64_t rows = FromEnd(p.y, 1);
      pool_.Split(p.y.Count() / rows / columns_, p.y.Count() * depth_,
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t i = begin; i < end; ++i) Multiply(product(i, rows));
                  });
    });
  }

  const int64_t depth_, columns_, w_batches_;
  PackedMatrices matrices_;
};

}  // namespace

const void* ReadRows(const Problem& p, Workspace& memory) {
  const void* x = memory.Read(p.x, Layout::kNchw);
  if (!p.transpose_x) return x;
  const int64_t rows = FromEnd(p.x, 0);
  const int64_t depth = FromEnd(p.x, 1);
  return memory.Rearranged(x, 4, {p.x.Count() / rows / depth, rows, depth}, Layout::kNhwc,
                           Layout::kNchw);
}

std::unique_ptr<Kernel> MakeFullyConnected(Engine& engine, const Problem& /*problem*/) {
  return std::make_unique<FullyConnected>(engine);
}

// Quantized weights are a single matrix with channels, just as a fully-connected layer's are.
std::unique_ptr<Kernel> MakeMatmul(Engine& engine, const Problem& problem) {
  if (!IsFloat(problem.w.type)) return MakeFullyConnected(engine, problem);
  return std::make_unique<Matmul>(engine, problem);
}

}  // namespace opcert::kernels::cpu
