// add_rms_norm and bias_gelu. Both go row by row, so that a row is in the cache for its next pass.
#include <cmath>

#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

class RowKernel : public Kernel {
 public:
  RowKernel(Engine& engine, const Traits& traits) : Kernel(engine) { traits_ = traits; }

 protected:
  // Calls row(the index of its first element, its length).
  template <class Row>
  void ForEachRow(const Problem& p, int64_t work_per_element, Row row) {
    const int64_t length = p.x.shape.back();
    pool_.Split(p.x.Count() / length, work_per_element * p.x.Count(),
                [&](int64_t begin, int64_t end, int) {
                  for (int64_t i = begin; i < end; ++i) row(i * length, length);
                });
  }
};

class AddRmsNorm : public RowKernel {
 public:
  explicit AddRmsNorm(Engine& engine)
      : RowKernel(engine, {.implementation = "add_rms_norm_rows", .bounded_sums = true}) {}

 private:
  void Compute(const Problem& p) override {
    scratch_.Write(p.sum, Layout::kNchw, [&](void* sum) {
      scratch_.Write(p.y, Layout::kNchw,
                     [&](void* y) { Rows(p, static_cast<float*>(sum), static_cast<float*>(y)); });
    });
  }

  void Rows(const Problem& p, float* sum, float* y) {
    const float* x = scratch_.Floats(p.x);
    const float* residual = scratch_.Floats(p.residual);
    const float* gamma = scratch_.Floats(p.gamma);
    ForEachRow(p, 5, [&](int64_t at, int64_t length) {
      const double squares = isa_.add_and_square(x + at, residual + at, length, sum + at);
      const double scale = 1 / std::sqrt(squares / static_cast<double>(length) + p.eps);
      isa_.normalize_run(sum + at, length, 0, static_cast<float>(scale), 0, gamma, nullptr, y + at);
    });
  }
};

class BiasGelu : public RowKernel {
 public:
  explicit BiasGelu(Engine& engine) : RowKernel(engine, {.implementation = "bias_gelu_rows"}) {}

 private:
  void Compute(const Problem& p) override {
    const float* x = scratch_.Floats(p.x);
    const float* bias = scratch_.Floats(p.bias);
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      ForEachRow(p, 32, [&](int64_t at, int64_t length) {
        isa_.bias_gelu(x + at, bias, length, static_cast<float*>(y) + at);
      });
    });
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeAddRmsNorm(Engine& engine, const Problem& /*problem*/) {
  return std::make_unique<AddRmsNorm>(engine);
}

std::unique_ptr<Kernel> MakeBiasGelu(Engine& engine, const Problem& /*problem*/) {
  return std::make_unique<BiasGelu>(engine);
}

}  // namespace opcert::kernels::cpu
