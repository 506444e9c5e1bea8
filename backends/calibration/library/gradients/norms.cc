// Backward norms, which compute the statistics again.
#include <cmath>

#include "backends/calibration/library/gradients/parts.h"

namespace opcert::library {
namespace {

struct Rows {
  int64_t length;
  int64_t pixels;  // Neighbouring elements that share a gain.
  bool centred;
};

struct Statistics {
  float Normalized(float x) const { return (x - mean) * inverse; }

  float mean;
  float inverse;
};

Statistics StatisticsOf(const Run& run, const Rows& rows, int64_t row) {
  const Array& x = run["x"];
  const int64_t first = row * rows.length;
  const auto count = static_cast<float>(rows.length);
  float sum = 0;
  for (int64_t i = first; rows.centred && i < first + rows.length; ++i) sum += x(i);
  const float mean = sum / count;
  float squares = 0;
  for (int64_t i = first; i < first + rows.length; ++i) squares += (x(i) - mean) * (x(i) - mean);
  return {mean, 1 / std::sqrt(squares / count + run.Real("eps"))};
}

void NormBackward(Run& run, const Rows& rows) {
  const Array& x = run["x"];
  const Array& gamma = run["gamma"];
  const Array& dy = run["dy"];
  const auto channel = [&](int64_t i) { return i / rows.pixels % gamma.Count(); };
  std::vector<Statistics> statistics;
  statistics.reserve(x.Count() / rows.length);
  for (int64_t row = 0; row < x.Count() / rows.length; ++row) {
    statistics.push_back(StatisticsOf(run, rows, row));
  }
  const bool gains_twice = run.Faulty("rms_dx_gain_twice");
  const bool wrong_group = run.Faulty("group_norm_dgamma_group");
  for (int64_t row = 0; row < std::ssize(statistics); ++row) {
    const Statistics& own = statistics[row];
    const int64_t first = row * rows.length;
    float shift = 0;
    float stretch = 0;
    for (int64_t i = first; i < first + rows.length; ++i) {
      const float g = dy(i) * gamma(channel(i));
      if (rows.centred) shift += g;
      stretch += g * own.Normalized(x(i));
    }
    shift /= static_cast<float>(rows.length);
    stretch /= static_cast<float>(rows.length);
    for (int64_t i = first; i < first + rows.length; ++i) {
      const int64_t c = channel(i);
      float z = own.Normalized(x(i));
      const float along = z * stretch * (gains_twice ? gamma(c) : 1);
      run.Out(0)[i] = (dy(i) * gamma(c) - shift - along) * own.inverse;
      if (wrong_group) {
        const int64_t groups = run.Int("groups");
        z = statistics[row / groups * groups + c % groups].Normalized(x(i));
      }
      Accumulate(run.Out(1)[c], dy(i) * z);
      if (rows.centred) Accumulate(run.Out(2)[c], dy(i));
    }
  }
}

void LayerNormBackward(Run& run) {
  const Array& x = run["x"];
  const bool as_matrix = x.Rank() > 2 && run.Faulty("layer_norm_dx_two_axes");
  NormBackward(run, {as_matrix ? x.Count(1, x.Rank()) : x.Size(-1), 1, true});
}

void RmsNormBackward(Run& run) { NormBackward(run, {run["x"].Size(-1), 1, false}); }

void GroupNormBackward(Run& run) {
  const Array& x = run["x"];
  NormBackward(run, {x.Count(1, 4) / run.Int("groups"), x.Count(2, 4), true});
}

}  // namespace

Family NormGradients() {
  return {.kernels = {{"layer_norm_backward", LayerNormBackward},
                      {"rms_norm_backward", RmsNormBackward},
                      {"group_norm_backward", GroupNormBackward}},
          .faults = {
              {"layer_norm_dx_two_axes", "layer_norm_backward",
               "all axes but the first are taken for the row",
               "https://github.com/flagos-ai/FlagGems/issues/5392"},
              {"rms_dx_gain_twice", "rms_norm_backward",
               "the variance's term of dx is multiplied by the gain once more",
               "https://github.com/NVIDIA/Megatron-LM/pull/6859"},
              {"group_norm_dgamma_group", "group_norm_backward",
               "dgamma takes the statistics of the group channel % groups",
               "https://github.com/tenstorrent/tt-metal/pull/56202"},
          }};
}

}  // namespace opcert::library
