#include "kernels/vulkan/ops/linear/jobs.h"

#include <utility>

namespace opcert::kernels::vulkan {
namespace {

int64_t ChannelOffset(const Tensor& t, int64_t channel) {
  return t.layout == Layout::kNc4hw4 ? channel / 4 * t.strides[1] + channel % 4
                                     : channel * t.strides[1];
}

// The offsets of taps in padding may wrap round. They are never used.
Tap ImageTap(const Tensor& x, int64_t channel, int64_t dy, int64_t dx, int64_t w) {
  return {static_cast<int>(ChannelOffset(x, channel) + dy * x.strides[2] + dx * x.strides[3]),
          Index(w), Index(dy), Index(dx)};
}

LinearParams ImageParams(const Problem& p) {
  return {.images = Index(p.x.shape[0]),
          .x_height = Index(p.x.shape[2]),
          .x_width = Index(p.x.shape[3]),
          .stride_y = 1,
          .stride_x = 1,
          .x_image = Index(p.x.strides[0]),
          .x_row = Index(p.x.strides[2]),
          .x_column = Index(p.x.strides[3]),
          .y_image = Index(p.y.strides[0]),
          .y_row = Index(p.y.strides[2]),
          .y_column = Index(p.y.strides[3]),
          .y_channel = Index(p.y.strides[1]),
          .y_lane_bits = LaneBits(p.y),
          .x_along_k = p.x.layout == Layout::kNhwc,
          .y_along_columns = p.y.layout == Layout::kNhwc};
}

LinearParams MatrixParams(int64_t rows, int64_t x_row, int64_t columns) {
  return {.images = Index(rows),
          .x_height = 1,
          .x_width = 1,
          .x_image = Index(x_row),
          .y_image = Index(columns),
          .y_channel = 1,
          .y_along_columns = 1};
}

bool IsZero(const Tensor& w, int64_t at) {
  return w.type == Type::kF32 ? w.As<float>()[at] == 0 : (w.As<uint16_t>()[at] & 0x7FFF) == 0;
}

// Gives each block of output channels a job with only the taps where it has a weight.
void SkipZeroBlocks(const Problem& p, Jobs& all) {
  const Job dense = all.jobs[0];
  const std::vector<Tap> taps = std::exchange(all.taps, {});
  all.jobs.clear();
  for (int64_t first = 0; first < dense.columns; first += p.sparse) {
    Job& job = all.jobs.emplace_back(dense);
    job.channel = Index(first);
    job.columns = Index(std::min(p.sparse, dense.columns - first));
    job.w = Index(first * dense.depth);
    job.first_tap = Index(std::ssize(all.taps));
    for (const Tap& tap : taps) {
      int64_t column = 0;
      while (column < job.columns && IsZero(p.w, job.w + column * dense.depth + tap.w)) ++column;
      if (column < job.columns) all.taps.push_back(tap);
    }
    job.depth = Index(std::ssize(all.taps)) - job.first_tap;
  }
  all.skips_zeros = true;
}

Jobs Convolution(const Problem& p) {
  const int64_t channels = p.w.shape[1];
  const int64_t window = p.kernel[0] * p.kernel[1];
  const int depth = Index(channels * window);
  const int columns = Index(p.y.shape[1] / p.groups);
  Jobs all{.params = ImageParams(p)};
  all.params.stride_y = Index(p.stride[0]);
  all.params.stride_x = Index(p.stride[1]);
  all.params.w_column = depth;
  all.params.w_along_k = 1;
  Index(p.y.shape[2] * p.stride[0] + p.y.shape[3] * p.stride[1]);
  // Blocks of scales follow the logical order. Otherwise channels go first where x allows quads.
  const bool channels_first = p.x.layout != Layout::kNchw && p.block == 0;
  const bool w_channels_first = p.x.layout == Layout::kNhwc;
  for (int64_t group = 0; group < p.groups; ++group) {
    all.jobs.push_back({.w = Index(group * columns * depth),
                        .channel = Index(group * columns),
                        .columns = columns,
                        .first_tap = Index(group * depth),
                        .depth = depth,
                        .height = Index(p.y.shape[2]),
                        .width = Index(p.y.shape[3])});
    // nc4hw4 takes four channels through the window, which stays near to OIHW's order.
    const int64_t run = !channels_first ? 1 : w_channels_first || channels % 4 ? channels : 4;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t channel = k / (run * window) * run + k % run;
      const int64_t tap = k / run % window;
      all.taps.push_back(
          ImageTap(p.x, group * channels + channel, tap / p.kernel[1] * p.dilation[0] - p.pad[0],
                   tap % p.kernel[1] * p.dilation[1] - p.pad[1],
                   w_channels_first ? tap * channels + channel : channel * window + tap));
    }
  }
  // Weights that may change between runs cannot be indexed beforehand.
  if (p.sparse > 0 && p.w.constant) SkipZeroBlocks(p, all);
  return all;
}

// Outputs phase, phase + stride and so on along one axis form an ordinary convolution.
struct Phase {
  int outputs;
  std::vector<std::pair<int64_t, int64_t>> taps;  // The tap, and how far its input is shifted.
};

std::vector<Phase> Phases(const Problem& p, int axis) {
  const int64_t stride = p.stride[axis];
  const int64_t size = p.y.shape[2 + axis];
  std::vector<Phase> phases(std::min(stride, size));
  for (int64_t phase = 0; phase < std::ssize(phases); ++phase) {
    phases[phase].outputs = Index(CeilDiv(size - phase, stride));
    for (int64_t tap = 0; tap < p.kernel[axis]; ++tap) {
      const int64_t reach = phase + p.pad[axis] - tap * p.dilation[axis];
      if (reach % stride == 0) phases[phase].taps.emplace_back(tap, reach / stride);
    }
  }
  return phases;
}

void AddPhase(const Problem& p, int64_t group, const Phase& rows, const Phase& columns,
              int64_t y_offset, Jobs& all) {
  const int64_t channels = p.x.shape[1] / p.groups;
  const int first_tap = Index(std::ssize(all.taps));
  for (const auto& [ky, dy] : rows.taps) {
    for (const auto& [kx, dx] : columns.taps) {
      for (int64_t c = group * channels; c < (group + 1) * channels; ++c) {
        all.taps.push_back(ImageTap(p.x, c, dy, dx, c * p.w.Count(1) + ky * p.kernel[1] + kx));
      }
    }
  }
  all.jobs.push_back({.y = Index(y_offset),
                      .channel = Index(group * p.w.shape[1]),
                      .columns = Index(p.w.shape[1]),
                      .first_tap = first_tap,
                      .depth = Index(std::ssize(all.taps)) - first_tap,
                      .height = rows.outputs,
                      .width = columns.outputs});
}

Jobs TransposedConvolution(const Problem& p) {
  Jobs all{.params = ImageParams(p)};
  const std::vector<Phase> rows = Phases(p, 0);
  const std::vector<Phase> columns = Phases(p, 1);
  all.params.y_row = Index(p.y.strides[2] * std::ssize(rows));
  all.params.y_column = Index(p.y.strides[3] * std::ssize(columns));
  all.params.w_column = Index(p.kernel[0] * p.kernel[1]);
  for (int64_t group = 0; group < p.groups; ++group) {
    for (int64_t y = 0; y < std::ssize(rows); ++y) {
      for (int64_t x = 0; x < std::ssize(columns); ++x) {
        AddPhase(p, group, rows[y], columns[x], y * p.y.strides[2] + x * p.y.strides[3], all);
      }
    }
  }
  return all;
}

Jobs FullyConnected(const Problem& p) {
  const int depth = Index(p.x.Count(1));
  const int64_t pixels = p.x.Count(2);
  const int64_t pixel_stride = p.x.strides.back();
  Jobs all{.params = MatrixParams(p.x.shape[0], p.x.strides[0], p.y.shape[1])};
  all.params.y_image = Index(p.y.strides[0]);
  all.params.y_channel = Index(p.y.strides[1]);
  all.params.y_lane_bits = LaneBits(p.y);
  all.params.w_column = depth;
  all.params.x_along_k = all.params.w_along_k = 1;
  all.jobs = {{.columns = Index(p.y.shape[1]), .depth = depth, .height = 1, .width = 1}};
  for (int k = 0; k < depth; ++k) {
    all.taps.push_back({Index(ChannelOffset(p.x, k / pixels) + k % pixels * pixel_stride), k});
  }
  return all;
}

// Where an operand's matrix starts, for this matrix of y.
int BatchOffset(const Tensor& operand, const Tensor& y, int64_t batch) {
  int64_t offset = 0;
  for (size_t back = 3; back <= operand.shape.size(); ++back) {
    const int64_t size = y.shape[y.shape.size() - back];
    const size_t axis = operand.shape.size() - back;
    if (operand.shape[axis] > 1) offset += batch % size * operand.Count(axis + 1);
    batch /= size;
  }
  return Index(offset);
}

Jobs Matmul(const Problem& p) {
  const size_t rank = p.y.shape.size();
  const int64_t rows = p.y.shape[rank - 2];
  const int columns = Index(p.y.shape[rank - 1]);
  const int depth = Index(p.x.Count(p.x.shape.size() - 2) / rows);
  // One matrix of weights makes the batches of a row-major x into more rows.
  const bool stacked = !p.transpose_x && p.w.Count() == int64_t{depth} * columns;
  const int64_t batches = p.y.Count(0, rank - 2);
  Jobs all{.params =
               MatrixParams(stacked ? batches * rows : rows, p.transpose_x ? 1 : depth, columns)};
  all.params.w_column = p.transpose_w ? depth : 1;
  all.params.x_along_k = !p.transpose_x;
  all.params.w_along_k = p.transpose_w;
  for (int64_t batch = 0; batch < (stacked ? 1 : batches); ++batch) {
    all.jobs.push_back({.x = BatchOffset(p.x, p.y, batch),
                        .w = BatchOffset(p.w, p.y, batch),
                        .y = Index(batch * rows * columns),
                        .columns = columns,
                        .depth = depth,
                        .height = 1,
                        .width = 1});
  }
  for (int64_t k = 0; k < depth; ++k) {
    all.taps.push_back(
        {Index(p.transpose_x ? k * rows : k), Index(p.transpose_w ? k : k * columns)});
  }
  return all;
}

}  // namespace

Jobs DescribeJobs(const Problem& problem) {
  if (problem.op == OpKind::kConv2d) return Convolution(problem);
  if (problem.op == OpKind::kConvTranspose2d) return TransposedConvolution(problem);
  return problem.op == OpKind::kMatmul ? Matmul(problem) : FullyConnected(problem);
}

}  // namespace opcert::kernels::vulkan
