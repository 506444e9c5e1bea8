#include <algorithm>
#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// The gates of one row of the batch.
class Cell {
 public:
  Cell(const Run& run, int64_t row)
      : h(RowOf(run["h"], row)),
        w_(run["w"]),
        r_(run["r"]),
        bias_(run.Has("bias") ? &run["bias"] : nullptr),
        clip_(run.Real("clip")),
        x_(RowOf(run["x"], row)) {}

  // Each adds its product and its bias to `sum`.
  float WithInput(int64_t gate, int64_t unit, float sum = 0) const {
    return Add(w_, gate * std::ssize(h) + unit, 0, x_, sum);
  }
  float WithHidden(int64_t gate, int64_t unit, const std::vector<float>& hidden,
                   float sum = 0) const {
    return Add(r_, gate * std::ssize(h) + unit, w_.Size(0), hidden, sum);
  }
  float Both(int64_t gate, int64_t unit) const {
    return WithHidden(gate, unit, h, WithInput(gate, unit));
  }
  float Clipped(float x) const { return clip_ > 0 ? std::clamp(x, -clip_, clip_) : x; }

  const std::vector<float> h;

 private:
  static std::vector<float> RowOf(const Array& array, int64_t row) {
    const auto first = array.values.begin() + row * array.Size(1);
    return {first, first + array.Size(1)};
  }

  float Add(const Array& weights, int64_t row, int64_t first_bias, const std::vector<float>& with,
            float sum) const {
    if (bias_) sum += (*bias_)(first_bias + row);
    for (int64_t i = 0, n = std::ssize(with); i < n; ++i) sum += weights(row * n + i) * with[i];
    return sum;
  }

  const Array& w_;
  const Array& r_;
  const Array* bias_;
  float clip_;
  std::vector<float> x_;
};

void LstmCell(Run& run) {
  const Array& c = run["c"];
  const Array* peephole = run.Has("peephole") ? &run["peephole"] : nullptr;
  const bool peeps_late = run.Faulty("lstm_peephole_after_sigmoid");
  const int64_t hidden = c.Size(1);
  for (int64_t row = 0; row < c.Size(0); ++row) {
    const Cell cell(run, row);
    for (int64_t unit = 0, at = row * hidden; unit < hidden; ++unit, ++at) {
      const auto peep = [&](int64_t gate, float state) {
        return peephole ? (*peephole)(gate * hidden + unit) * state : 0;
      };
      const auto open = [&](int64_t gate, float more) {
        return Sigmoid(cell.Clipped(cell.Both(gate, unit) + more));
      };
      const float new_c = open(2, peep(2, c(at))) * c(at) +
                          open(0, peep(0, c(at))) * std::tanh(cell.Clipped(cell.Both(3, unit)));
      const float output = peeps_late ? open(1, 0) + peep(1, new_c) : open(1, peep(1, new_c));
      run.Out()[at] = output * std::tanh(new_c);
      run.Out(1)[at] = new_c;
    }
  }
}

void GruCell(Run& run) {
  const int64_t hidden = run["h"].Size(1);
  const bool linear_first = run.Int("linear_before_reset") != 0;
  // Copying the bias in is all that clears this buffer.
  const bool stale = run.Faulty("gru_buffer_not_cleared") && !run.Has("bias");
  std::vector<float> linear(hidden);
  std::vector<float> resets(hidden);
  std::vector<float> reset_h(hidden);
  for (int64_t row = 0; row < run["h"].Size(0); ++row) {
    const Cell cell(run, row);
    for (int64_t unit = 0; unit < hidden; ++unit) {
      resets[unit] = Sigmoid(cell.Clipped(cell.Both(1, unit)));
      reset_h[unit] = resets[unit] * cell.h[unit];
    }
    for (int64_t unit = 0; unit < hidden; ++unit) {
      float sum = cell.WithInput(2, unit);
      if (linear_first) {
        linear[unit] = cell.WithHidden(2, unit, cell.h, stale ? linear[unit] : 0);
        sum += resets[unit] * linear[unit];
      } else {
        sum = cell.WithHidden(2, unit, reset_h, sum);
      }
      const float update = Sigmoid(cell.Clipped(cell.Both(0, unit)));
      run.Out()[row * hidden + unit] =
          (1 - update) * std::tanh(cell.Clipped(sum)) + update * cell.h[unit];
    }
  }
}

}  // namespace

Family CellKernels() {
  return {
      .kernels = {{"lstm_cell", LstmCell}, {"gru_cell", GruCell}},
      .faults = {{"lstm_peephole_after_sigmoid", "lstm_cell",
                  "the output gate gets its peephole after the sigmoid",
                  "https://github.com/Lasagne/Lasagne/issues/448"},
                 {"gru_buffer_not_cleared", "gru_cell",
                  "with linear_before_reset and no bias, h r^T is added to the buffer's last use",
                  "https://github.com/microsoft/onnxruntime/pull/3893"}}};
}

}  // namespace opcert::library
