// Convolution as a product of spectra, with a radix-2 FFT in f32.
#include <algorithm>
#include <bit>
#include <numbers>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

// std::complex spends most of a product on infinities.
struct Complex {
  float re = 0;
  float im = 0;

  Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  Complex Conjugate() const { return {re, -im}; }
};

using Plane = std::vector<Complex>;

// The transform along one axis.
class Line {
 public:
  explicit Line(int64_t least_length)
      : length(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least_length)))) {
    for (int64_t k = 0; k < length / 2; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
      twiddles_.push_back(
          {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
    }
  }

  // Leaves the spectrum in bit-reversed order, from which Inverse starts.
  void Forward(Complex* z, int64_t stride) const {
    for (int64_t half = length / 2; half > 0; half /= 2) {
      Butterflies(z, stride, half, [](Complex& a, Complex& b, Complex twiddle) {
        const Complex difference = a - b;
        a = a + b;
        b = difference * twiddle;
      });
    }
  }

  // Without the division by the length.
  void Inverse(Complex* z, int64_t stride) const {
    for (int64_t half = 1; half < length; half *= 2) {
      Butterflies(z, stride, half, [](Complex& a, Complex& b, Complex twiddle) {
        const Complex turned = b * twiddle.Conjugate();
        b = a - turned;
        a = a + turned;
      });
    }
  }

  const int64_t length;

 private:
  template <class Butterfly>
  void Butterflies(Complex* z, int64_t stride, int64_t half, Butterfly butterfly) const {
    const int64_t step = length / (2 * half);
    for (int64_t start = 0; start < length; start += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        butterfly(z[(start + k) * stride], z[(start + k + half) * stride], twiddles_[k * step]);
      }
    }
  }

  std::vector<Complex> twiddles_;
};

// A grid that holds the padded input, so that no window wraps round.
struct Grid {
  explicit Grid(const Job& job)
      : down(job.Slack(0) + job.Span(0)), across(job.Slack(1) + job.Span(1)) {}

  int64_t Area() const { return down.length * across.length; }

  // Of the last two axes of `shape`, laid on the grid from (top, left).
  Plane Spectrum(const double* values, const std::vector<int64_t>& shape, int64_t top,
                 int64_t left) const {
    Plane plane(Area());
    for (int64_t row = 0; row < shape[2]; ++row) {
      Complex* line = &plane[(top + row) * across.length];
      for (int64_t column = 0; column < shape[3]; ++column) {
        line[left + column].re = static_cast<float>(values[row * shape[3] + column]);
      }
      across.Forward(line, 1);
    }
    for (int64_t column = 0; column < across.length; ++column) {
      down.Forward(&plane[column], across.length);
    }
    return plane;
  }

  void Invert(Plane& plane) const {
    for (int64_t column = 0; column < across.length; ++column) {
      down.Inverse(&plane[column], across.length);
    }
    for (int64_t row = 0; row < down.length; ++row) across.Inverse(&plane[row * across.length], 1);
  }

  Line down;
  Line across;
};

}  // namespace

Values FourierSums(const Job& job) {
  const kernels::Problem& p = job.p;
  const Grid grid(job);
  const int64_t channels = p.x.shape[1] / p.groups;
  const int64_t outputs = p.y.shape[1];
  std::vector<Plane> images(p.x.Count(0, 2));
  for (int64_t i = 0; i < std::ssize(images); ++i) {
    images[i] = grid.Spectrum(&job.x[i * p.x.Count(2)], p.x.shape, p.pad[0], p.pad[1]);
  }
  Values y(p.y.Count());
  std::vector<Plane> filter(channels);
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t c = 0; c < channels; ++c) {
      filter[c] = grid.Spectrum(&job.w[(output * channels + c) * p.w.Count(2)], p.w.shape, 0, 0);
    }
    for (int64_t batch = 0; batch < p.x.shape[0]; ++batch) {
      const Plane* image = &images[(batch * p.groups + output / (outputs / p.groups)) * channels];
      Plane sum(grid.Area());
      for (int64_t c = 0; c < channels; ++c) {
        for (size_t i = 0; i < sum.size(); ++i) {
          sum[i] = sum[i] + image[c][i] * filter[c][i].Conjugate();
        }
      }
      grid.Invert(sum);
      double* plane = &y[(batch * outputs + output) * p.y.Count(2)];
      for (int64_t i = 0; i < p.y.Count(2); ++i) {
        plane[i] = sum[i / p.y.shape[3] * grid.across.length + i % p.y.shape[3]].re /
                   static_cast<float>(grid.Area());
      }
    }
  }
  return y;
}

}  // namespace opcert::calibration
