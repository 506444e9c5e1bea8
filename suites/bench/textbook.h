// conv2d and fully_connected as an engine's own test computes them: one loop for each index.
#pragma once

#include <vector>

#include "reference/ops/window.h"
#include "suites/runner/trial.h"

namespace opcert {

template <class T>
class Textbook {
 public:
  explicit Textbook(const Stage& stage)
      : x_(Converted(stage.inputs["x"])),
        w_(Converted(stage.inputs["w"])),
        images_(stage.inputs["x"].shape[0]),
        filters_(stage.params.Int("oc")),
        channels_(stage.inputs["w"].shape[1]) {
    if (!stage.params.Has("k")) return;
    window_ = WindowOf(stage.params);
    groups_ = stage.params.Int("groups");
  }

  std::vector<T> Run() const {
    std::vector<T> y;
    y.reserve(images_ * filters_ * window_.rows.output * window_.columns.output);
    for (int64_t n = 0; n < images_; ++n) {
      for (int64_t f = 0; f < filters_; ++f) {
        const int64_t plane = (n * groups_ + f / (filters_ / groups_)) * channels_;
        for (int64_t row = 0; row < window_.rows.output; ++row) {
          for (int64_t column = 0; column < window_.columns.output; ++column) {
            y.push_back(Sum(plane, f, row, column));
          }
        }
      }
    }
    return y;
  }

 private:
  static std::vector<T> Converted(const Tensor& tensor) {
    const std::vector<double> values = tensor.All();
    return {values.begin(), values.end()};
  }

  T Sum(int64_t plane, int64_t f, int64_t row, int64_t column) const {
    const WindowAxis& r = window_.rows;
    const WindowAxis& c = window_.columns;
    T sum = 0;
    for (int64_t i = 0; i < r.kernel; ++i) {
      for (int64_t j = 0; j < c.kernel; ++j) {
        const int64_t top = r.Position(row, i);
        const int64_t left = c.Position(column, j);
        if (top < 0 || top >= r.input || left < 0 || left >= c.input) continue;
        for (int64_t k = 0; k < channels_; ++k) {
          sum += x_[((plane + k) * r.input + top) * c.input + left] *
                 w_[((f * channels_ + k) * r.kernel + i) * c.kernel + j];
        }
      }
    }
    return sum;
  }

  std::vector<T> x_, w_;
  int64_t images_, filters_, channels_;
  int64_t groups_ = 1;
  Window window_;
};

}  // namespace opcert
