// fully_connected and matmul.
#include "kernels/cpu/decode/streamed_product.h"
#include "kernels/cpu/gemm_filters.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

int64_t FromEnd(const Tensor& tensor, size_t i) {
  return i < tensor.shape.size() ? tensor.shape[tensor.shape.size() - 1 - i] : 1;
}

// x as row-major rows of the reduction's length.
const void* ReadRows(const Problem& p, Workspace& memory) {
  const void* x = memory.Read(p.x, Layout::kNchw);
  if (!p.transpose_x) return x;
  const int64_t rows = FromEnd(p.x, 0);
  const int64_t depth = FromEnd(p.x, 1);
  return memory.Rearranged(x, 4, {p.x.Count() / rows / depth, rows, depth}, Layout::kNhwc,
                           Layout::kNchw);
}

class FullyConnected : public Kernel {
 public:
  explicit FullyConnected(Engine& engine) : Kernel(engine), filters_(isa_) {}

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    filters_.Pack(p, 1, memory);
    constexpr const char* kNames[] = {"gemm_f32", "gemm_dequantized", "gemm_s16", "gemm_u8s8"};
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
    matrices_.Reset(w_batches_, depth_, columns_);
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

class QuantizedGemv : public Kernel {
 public:
  QuantizedGemv(Engine& engine, const Problem& p)
      : Kernel(engine),
        filters_(FilterExtent(p).batch),
        depth_(FilterExtent(p).channels),
        block_(p.block ? std::min(p.block, depth_) : depth_),
        width_(kGemvVectors * isa_.lanes),
        nibbles_(p.w.type == Type::kU4 || p.w.type == Type::kS4),
        row_bytes_(nibbles_ ? width_ / 2 : width_),
        panel_factors_(3 * width_ * DivideUp(depth_, block_)) {
    traits_.implementation = nibbles_ ? "gemv_4bit" : "gemv_8bit";
  }

 private:
  void Pack(const Problem& p, Workspace& memory) override {
    output_.Read(p, filters_, memory);
    const uint8_t* w = UnsignedFilters(p, Layout::kNchw, memory);
    const int64_t panels = DivideUp(filters_, width_);
    panels_.assign(panels * depth_ * row_bytes_, 0);
    factors_.assign(panels * panel_factors_, 0);
    for (int64_t f = 0; f < filters_; ++f) {
      const int64_t column = f % width_;
      uint8_t* bytes = &panels_[f / width_ * depth_ * row_bytes_ + column % row_bytes_];
      const int shift = column < row_bytes_ ? 0 : 4;
      for (int64_t k = 0; k < depth_; ++k) bytes[k * row_bytes_] |= w[f * depth_ + k] << shift;
      for (int64_t block = 0; block * block_ < depth_; ++block) {
        const BlockFactors factors = FactorsOf(p, f, block);
        float* to = &factors_[f / width_ * panel_factors_ + 3 * width_ * block + column];
        to[0] = static_cast<float>(factors.zero_point);
        to[width_] = factors.scale;
        to[2 * width_] = factors.offset;
      }
    }
  }

  void Compute(const Problem& p) override {
    const auto* x = static_cast<const float*>(ReadRows(p, scratch_));
    const int64_t rows = p.y.Count() / filters_;
    const auto gemv = nibbles_ ? isa_.gemv_4bit : isa_.gemv_8bit;
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      pool_.Split(
          DivideUp(filters_, width_) * rows, p.y.Count() * depth_,
          [&](int64_t begin, int64_t end, int) {
            for (int64_t task = begin; task < end; ++task) {
              const int64_t panel = task / rows;
              const int64_t first = panel * width_;
              gemv({x + task % rows * depth_, depth_, block_, &panels_[panel * depth_ * row_bytes_],
                    &factors_[panel * panel_factors_], std::min(width_, filters_ - first),
                    static_cast<float*>(y) + task % rows * filters_ + first,
                    output_.Get().From(first)});
            }
          });
    });
  }

  const int64_t filters_, depth_, block_, width_;
  const bool nibbles_;
  const int64_t row_bytes_, panel_factors_;
  std::vector<uint8_t> panels_;
  std::vector<float> factors_;
  OutputStage output_;
};

// A few rows times one matrix of 16-bit floats.
class Streamed : public Kernel {
 public:
  Streamed(Engine& engine, const Problem& p)
      : Kernel(engine), engine_(engine), dots_(p.op != OpKind::kMatmul || p.transpose_w) {
    traits_.implementation = dots_ ? "streamed_dots" : "streamed_blends";
  }

 private:
  void Compute(const Problem& p) override {
    const auto* x = static_cast<const float*>(ReadRows(p, scratch_));
    const float* bias = scratch_.Floats(p.bias);
    const Extent w = FilterExtent(p);
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      const StreamedProduct product = {x,          p.w,     p.y.Count() / w.batch,
                                       w.channels, w.batch, static_cast<float*>(y)};
      FillWithBias(bias, product.rows, product.filters, product.y);
      dots_ ? AddDotProducts(engine_, product) : AddBlendedRows(engine_, product);
      if (p.op != OpKind::kMatmul) isa_.clamp(product.y, p.y.Count(), p.clamp_low, p.clamp_high);
    });
  }

  Engine& engine_;
  const bool dots_;
};

}  // namespace

std::unique_ptr<Kernel> MakeFullyConnected(Engine& engine, const Problem& /*problem*/) {
  return std::make_unique<FullyConnected>(engine);
}

// Quantized weights are a single matrix with channels, just as a fully-connected layer's are.
std::unique_ptr<Kernel> MakeMatmul(Engine& engine, const Problem& problem) {
  if (!IsFloat(problem.w.type)) return MakeFullyConnected(engine, problem);
  return std::make_unique<Matmul>(engine, problem);
}

std::unique_ptr<Kernel> MakeStreamedProduct(Engine& engine, const Problem& problem) {
  return std::make_unique<Streamed>(engine, problem);
}

std::unique_ptr<Kernel> MakeQuantizedGemv(Engine& engine, const Problem& problem) {
  return std::make_unique<QuantizedGemv>(engine, problem);
}

}  // namespace opcert::kernels::cpu
