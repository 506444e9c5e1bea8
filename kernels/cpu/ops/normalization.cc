// group_norm, layer_norm and rms_norm.
//
// One pass sums x - pivot and its square. With the pivot at 0, that is accurate while the mean is
// small beside the deviation. Otherwise the pass is repeated with the pivot at the mean it found.
#include <cmath>
#include <numeric>

#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

struct Statistics {
  Statistics(const Sums& sums, int64_t count, float pivot, float eps) {
    const double drift = sums.first / static_cast<double>(count);
    const double variance = sums.second / static_cast<double>(count) - drift * drift;
    mean = static_cast<float>(pivot + drift);
    scale = static_cast<float>(1 / std::sqrt(std::max(variance, 0.0) + eps));
    accurate = 4 * drift * drift <= variance && std::isfinite(variance);
  }

  float mean, scale;
  bool accurate;
};

class Normalization : public Kernel {
 public:
  Normalization(Engine& engine, const Problem& p)
      : Kernel(engine),
        channels_last_(p.op == OpKind::kGroupNorm && p.x.layout != Layout::kNchw &&
                       p.x.Count(2) > 1) {
    traits_ = {.implementation = channels_last_ ? "norm_columns" : "norm_runs",
               .bounded_sums = true};
  }

 private:
  struct Operands {
    const float *x, *gamma, *beta;
    float* y;
  };

  void Compute(const Problem& p) override {
    const Layout layout = channels_last_ ? Layout::kNhwc : Layout::kNchw;
    const auto* x = static_cast<const float*>(scratch_.Read(p.x, layout));
    scratch_.Write(p.y, layout, [&](void* y) {
      const Operands operands = {x, scratch_.Floats(p.gamma), scratch_.Floats(p.beta),
                                 static_cast<float*>(y)};
      channels_last_ ? Columns(p, operands) : Runs(p, operands);
    });
  }

  Statistics MeasureRun(const Problem& p, const float* x, int64_t length) const {
    Sums sums = isa_.sum_run(x, length, 0);
    if (p.op == OpKind::kRmsNorm) sums.first = 0;
    const Statistics rough(sums, length, 0, p.eps);
    if (rough.accurate || p.op == OpKind::kRmsNorm) return rough;
    return {isa_.sum_run(x, length, rough.mean), length, rough.mean, p.eps};
  }

  // Each normalized set is contiguous. One gamma serves `repeat` adjacent elements.
  void Runs(const Problem& p, const Operands& o) {
    const bool grouped = p.op == OpKind::kGroupNorm;
    const int64_t length = grouped ? p.x.Count(1) / p.groups : p.x.Count(p.axis);
    const int64_t repeat = grouped && o.gamma ? p.x.Count(2) : 1;
    const int64_t parameters = length / repeat;
    pool_.Split(p.x.Count() / length, 4 * p.x.Count(), [&](int64_t begin, int64_t end, int) {
      for (int64_t run = begin; run < end; ++run) {
        const float* x = o.x + run * length;
        float* y = o.y + run * length;
        const Statistics s = MeasureRun(p, x, length);
        const float* gamma = o.gamma ? o.gamma + run % p.groups * parameters : nullptr;
        const float* beta = o.beta ? o.beta + run % p.groups * parameters : nullptr;
        if (repeat == 1) {
          isa_.normalize_run(x, length, s.mean, s.scale, 0, gamma, beta, y);
          continue;
        }
        for (int64_t c = 0; c < parameters; ++c) {
          isa_.normalize_run(x + c * repeat, repeat, s.mean, s.scale * gamma[c], beta ? beta[c] : 0,
                             nullptr, nullptr, y + c * repeat);
        }
      }
    });
  }

  // Channels-last group norm sums each channel, then each group's channels.
  void Columns(const Problem& p, const Operands& o) {
    const int64_t channels = p.x.shape[1];
    const int64_t room = RoundUp(channels, isa_.lanes);
    auto* sums = scratch_.Take<double>(pool_.Threads() * 2 * room);
    auto* factors = scratch_.Take<float>(pool_.Threads() * 3 * room);
    pool_.Split(p.x.shape[0], 4 * p.x.Count(), [&](int64_t begin, int64_t end, int part) {
      float* means = factors + part * 3 * room;
      float* scales = means + room;
      float* shifts = scales + room;
      for (int64_t n = begin; n < end; ++n) {
        const float* x = o.x + n * p.x.Count(1);
        std::fill_n(means, 3 * room, 0.0F);
        for (int pass = 0; pass < 2; ++pass) {
          if (MeasureColumns(p, x, sums + part * 2 * room, room, means, scales)) break;
        }
        for (int64_t c = 0; o.gamma && c < channels; ++c) scales[c] *= o.gamma[c];
        if (o.beta) std::copy_n(o.beta, channels, shifts);
        isa_.normalize_columns(x, p.x.Count(2), channels, means, scales, shifts,
                               o.y + n * p.x.Count(1));
      }
    });
  }

  // `means` holds the pivots at first. Returns whether every group is accurate.
  bool MeasureColumns(const Problem& p, const float* x, double* sums, int64_t room, float* means,
                      float* scales) const {
    const int64_t channels = p.x.shape[1];
    const int64_t pixels = p.x.Count(2);
    const int64_t size = channels / p.groups;
    std::fill_n(sums, 2 * room, 0.0);
    isa_.sum_columns(x, pixels, channels, means, sums, sums + room);
    const auto total = [&](int64_t at) {
      return std::accumulate(sums + at, sums + at + size, 0.0);
    };
    bool accurate = true;
    for (int64_t c = 0; c < channels; c += size) {
      const Statistics s({total(c), total(room + c)}, size * pixels, means[c], p.eps);
      std::fill_n(means + c, size, s.mean);
      std::fill_n(scales + c, size, s.scale);
      accurate = accurate && s.accurate;
    }
    return accurate;
  }

  const bool channels_last_;
};

}  // namespace

std::unique_ptr<Kernel> MakeNormalization(Engine& engine, const Problem& problem) {
  return std::make_unique<Normalization>(engine, problem);
}

}  // namespace opcert::kernels::cpu
