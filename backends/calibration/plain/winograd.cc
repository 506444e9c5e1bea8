// Winograd's F(m, 3) in f32, with matrices built by Toom-Cook interpolation.
#include <algorithm>
#include <array>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

using Tile = std::array<std::array<float, 8>, 8>;

struct Transform {
  int64_t rows;
  int64_t columns;
  Tile matrix{};

  // matrix * tile * transpose(matrix)
  Tile operator()(const Tile& tile) const { return Half(Half(tile, columns), rows); }

  Tile Half(const Tile& tile, int64_t width) const {
    Tile transposed{};
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < width; ++j) {
        for (int64_t k = 0; k < columns; ++k) transposed[j][i] += matrix[i][k] * tile[k][j];
      }
    }
    return transposed;
  }
};

struct Transforms {
  explicit Transforms(int64_t m) : input{m + 2, m + 2}, filter{m + 2, 3}, output{m, m + 2} {
    constexpr std::array<double, 7> kPoints = {0, 1, -1, 2, -2, 0.5, -0.5};
    const int64_t infinity = m + 1;
    for (int64_t j = 0; j <= infinity; ++j) {
      // The polynomial whose roots are all the other points, and its value at this one.
      std::array<float, 8>& polynomial = input.matrix[j];
      polynomial[0] = 1;
      double at_point = 1;
      for (int64_t other = 0; other < infinity; ++other) {
        if (other == j) continue;
        for (int64_t k = infinity; k >= 0; --k) {
          polynomial[k] = (k ? polynomial[k - 1] : 0) - kPoints[other] * polynomial[k];
        }
        if (j < infinity) at_point *= kPoints[j] - kPoints[other];
      }
      if (j == infinity) break;
      for (int k = 0; k < 3; ++k) filter.matrix[j][k] = std::pow(kPoints[j], k) / at_point;
      for (int k = 0; k < m; ++k) output.matrix[k][j] = std::pow(kPoints[j], k);
    }
    filter.matrix[infinity][2] = output.matrix[m - 1][infinity] = 1;
  }

  Transform input;
  Transform filter;
  Transform output;
};

Tile ReadTile(const Job& job, int64_t plane, int64_t top, int64_t left) {
  const int64_t height = job.p.x.shape[2];
  const int64_t width = job.p.x.shape[3];
  const int64_t size = job.method.winograd + 2;
  Tile tile{};
  for (int64_t row = std::max<int64_t>(top, 0); row < std::min(top + size, height); ++row) {
    for (int64_t column = std::max<int64_t>(left, 0); column < std::min(left + size, width);
         ++column) {
      tile[row - top][column - left] = job.x[(plane * height + row) * width + column];
    }
  }
  return tile;
}

Tile SumOfProducts(const std::vector<Tile>& inputs, const Tile* filters) {
  Tile sum{};
  for (size_t c = 0; c < inputs.size(); ++c) {
    for (size_t i = 0; i < 8; ++i) {
      for (size_t j = 0; j < 8; ++j) sum[i][j] += inputs[c][i][j] * filters[c][i][j];
    }
  }
  return sum;
}

}  // namespace

Values WinogradSums(const Job& job) {
  const kernels::Problem& p = job.p;
  const int64_t m = job.method.winograd;
  const Transforms transforms(m);
  std::vector<Tile> filters(job.w.size() / 9);
  for (size_t f = 0; f < filters.size(); ++f) {
    for (size_t tap = 0; tap < 9; ++tap) filters[f][tap / 3][tap % 3] = job.w[f * 9 + tap];
    filters[f] = transforms.filter(filters[f]);
    for (auto& row : filters[f]) {
      for (float& weight : row) weight = job.method.winograd_weights(weight);
    }
  }
  const int64_t channels = p.x.shape[1] / p.groups;
  const int64_t outputs = p.y.shape[1] / p.groups;
  const int64_t height = p.y.shape[2];
  const int64_t width = p.y.shape[3];
  const int64_t across = (width + m - 1) / m;
  Values y(p.y.Count());
  std::vector<Tile> inputs(channels);
  for (int64_t group = 0; group < p.x.shape[0] * p.groups; ++group) {
    for (int64_t tile = 0; tile / across * m < height; ++tile) {
      const int64_t top = tile / across * m;
      const int64_t left = tile % across * m;
      for (int64_t c = 0; c < channels; ++c) {
        inputs[c] =
            transforms.input(ReadTile(job, group * channels + c, top - p.pad[0], left - p.pad[1]));
      }
      for (int64_t plane = group * outputs; plane < (group + 1) * outputs; ++plane) {
        const Tile sums =
            transforms.output(SumOfProducts(inputs, &filters[plane % p.y.shape[1] * channels]));
        for (int64_t i = 0; i < std::min(m, height - top); ++i) {
          std::copy_n(sums[i].begin(), std::min(m, width - left),
                      &y[(plane * height + top + i) * width + left]);
        }
      }
    }
  }
  return y;
}

}  // namespace opcert::calibration
