// Softmax. Lanes run along the axis if it is the last, and across it otherwise.
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

class Softmax : public Kernel {
 public:
  Softmax(Engine& engine, const Problem& p)
      : Kernel(engine), length_(p.x.shape[p.axis]), inner_(p.x.Count(p.axis + 1)) {
    traits_ = {.implementation = inner_ == 1 ? "softmax_runs" : "softmax_columns",
               .bounded_sums = true};
  }

 private:
  void Compute(const Problem& p) override {
    const float* x = scratch_.Floats(p.x);
    const int64_t strips = DivideUp(inner_, isa_.lanes);
    scratch_.Write(p.y, Layout::kNchw, [&](void* result) {
      auto* y = static_cast<float*>(result);
      pool_.Split(p.x.Count(0, p.axis) * strips, 16 * p.x.Count(),
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t task = begin; task < end; ++task) {
                      const int64_t column = task % strips * isa_.lanes;
                      const int64_t at = task / strips * length_ * inner_ + column;
                      if (inner_ == 1) {
                        isa_.softmax_run(x + at, length_, y + at);
                      } else {
                        isa_.softmax_columns(x + at, length_, inner_, inner_ - column, y + at);
                      }
                    }
                  });
    });
  }

  const int64_t length_, inner_;
};

}  // namespace

std::unique_ptr<Kernel> MakeSoftmax(Engine& engine, const Problem& problem) {
  return std::make_unique<Softmax>(engine, problem);
}

}  // namespace opcert::kernels::cpu
