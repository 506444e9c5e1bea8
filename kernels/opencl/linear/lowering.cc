#include "kernels/opencl/linear/lowering.h"

#include <algorithm>
#include <numeric>

#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {
namespace {

void AddRequantization(const Problem& p, Linear& op, Plan& plan) {
  op.x_zero_point = *p.x_zero_point.As<int32_t>();
  op.y_zero_point = static_cast<float>(*p.y_zero_point.As<int32_t>());
  std::vector<float> multipliers(p.y.shape[1]);
  for (size_t i = 0; i < multipliers.size(); ++i) {
    multipliers[i] = *p.x_scale.As<float>() * p.w_scale.As<float>()[i % p.w_scale.Count()] /
                     *p.y_scale.As<float>();
  }
  op.multipliers = plan.Table(multipliers, Type::kF32, "the multipliers");
}

// Everything but the geometry.
Linear Operands(const Problem& p, Plan& plan) {
  Linear op{.slices = 1, .low = p.clamp_low, .high = p.clamp_high};
  op.x.data = plan.Input(p.x, "x");
  op.y.data = plan.Output(p.y, "y");
  op.bias = plan.Input(p.bias, "bias");
  op.w = {.data = plan.Input(p.w, "w"),
          .scale = plan.Input(p.w_scale, "w_scale"),
          .zero_point = plan.Input(p.w_zero_point, "w_zero_point"),
          .offset = plan.Input(p.w_offset, "w_offset"),
          .blocks_per_filter = p.w_scale && p.w_scale.shape[0] > 1 ? Narrow(p.w_scale.shape[1]) : 0,
          .block = DivideBy(p.block ? std::min<int64_t>(p.block, INT32_MAX) : INT32_MAX)};
  if (!IsFloat(p.x.type)) AddRequantization(p, op, plan);
  return op;
}

void ShapeConvolution(const Problem& p, Linear& op) {
  const bool transposed = p.op == OpKind::kConvTranspose2d;
  op.x = ViewOf(p.x, op.x.data, p.groups);
  op.y = ViewOf(p.y, op.y.data, p.groups);
  op.window = WindowOf(p);
  op.slices = Narrow(p.groups);
  op.channels = Narrow(p.x.shape[1] / p.groups);
  op.filters = DivideBy(p.y.shape[1] / p.groups);
  op.w.matrix = Narrow(p.w.Count() / p.groups);
  op.w.filter = Narrow(p.w.strides[transposed ? 1 : 0]);
  op.w.channel = Narrow(p.w.strides[transposed ? 0 : 1]);
  op.w.row = Narrow(p.w.strides[2]);
  op.w.column = Narrow(p.w.strides[3]);
}

// Unless a sample is already flat in memory, the window is its whole plane.
void ShapeFullyConnected(const Problem& p, Linear& op) {
  const bool flat = p.x.layout == Layout::kNchw;
  const int64_t taps = flat ? 1 : p.x.Count(2);
  op.channels = Narrow(p.x.Count(1) / taps);
  op.x = flat ? MatrixView(op.x.data, 1, op.channels, false) : ViewOf(p.x, op.x.data);
  op.y = ViewOf(p.y, op.y.data);
  op.window = RowWindow(p.x.shape[0], 1, taps);
  op.filters = DivideBy(p.y.shape[1]);
  op.w.filter = Narrow(p.x.Count(1));
  op.w.channel = Narrow(taps);
  op.w.column = 1;
}

// Which of a tensor's matrices a batch of the output uses.
int64_t BroadcastMatrix(const Tensor& tensor, const Tensor& y, int64_t batch) {
  int64_t matrix = 0;
  int64_t stride = 1;
  for (size_t back = 3; back <= tensor.shape.size(); ++back) {
    const int64_t size = tensor.shape[tensor.shape.size() - back];
    const int64_t out = y.shape[y.shape.size() - back];
    matrix += batch % out % size * stride;
    stride *= size;
    batch /= out;
  }
  return matrix;
}

void ShapeMatmul(const Problem& p, Linear& op, Plan& plan) {
  const int64_t rows = p.y.shape[p.y.shape.size() - 2];
  const int64_t columns = p.y.shape.back();
  const int64_t depth = p.x.shape[p.x.shape.size() - (p.transpose_x ? 2 : 1)];
  const int64_t batches = p.y.Count() / (rows * columns);
  const bool shared_weights = p.w.Count() == depth * columns;
  op.x = MatrixView(op.x.data, rows, depth, p.transpose_x);
  op.y = MatrixView(op.y.data, rows, columns, false);
  op.window = RowWindow(shared_weights ? batches : 1, rows, 1);
  op.channels = Narrow(depth);
  op.filters = DivideBy(columns);
  op.w.matrix = Narrow(depth * columns);
  op.w.filter = p.transpose_w ? op.channels : 1;
  op.w.channel = p.transpose_w ? 1 : op.filters.value;
  if (shared_weights) return;
  std::vector<std::array<int, 4>> table(batches);
  for (int64_t batch = 0; batch < batches; ++batch) {
    table[batch] = {Narrow(BroadcastMatrix(p.x, p.y, batch) * op.x.image),
                    Narrow(batch * op.y.image), Narrow(BroadcastMatrix(p.w, p.y, batch))};
  }
  op.slices = Narrow(batches);
  op.batches = plan.Table(table, Type::kS32, "the batch table");
}

// Along one axis, the outputs `phase`, `phase` + stride and so on of a transposed convolution meet
// evenly spaced taps, which walk backwards over the input.
struct Phase {
  int outputs, first_tap, tap_step, taps, dilation, pad;
};

Phase PhaseOf(const Problem& p, size_t axis, int64_t phase) {
  const int64_t stride = p.stride[axis];
  const int64_t dilation = p.dilation[axis];
  const int64_t step = stride / std::gcd(stride, dilation);
  const auto source = [&](int64_t tap) { return phase + p.pad[axis] - tap * dilation; };
  int64_t first = 0;
  while (first < p.kernel[axis] && source(first) % stride != 0) ++first;
  return {.outputs = Narrow(CeilDiv(p.y.shape[2 + axis] - phase, stride)),
          .first_tap = Narrow(first),
          .tap_step = Narrow(std::min(step, p.kernel[axis])),
          .taps = Narrow(CeilDiv(p.kernel[axis] - first, step)),
          .dilation = Narrow(-step * dilation / stride),
          .pad = Narrow(-source(first) / stride)};
}

Linear PhaseConvolution(const Problem& p, Linear op, int row, int column) {
  const Phase down = PhaseOf(p, 0, row);
  const Phase across = PhaseOf(p, 1, column);
  op.y.first = row * op.y.row + column * op.y.column;
  op.y.row = down.outputs > 1 ? op.y.row * op.window.stride_y : 0;
  op.y.column = across.outputs > 1 ? op.y.column * op.window.stride_x : 0;
  op.w.first = down.first_tap * op.w.row + across.first_tap * op.w.column;
  op.w.row *= down.tap_step;
  op.w.column *= across.tap_step;
  op.window = {.in_height = op.window.in_height,
               .in_width = op.window.in_width,
               .out_height = DivideBy(down.outputs),
               .out_width = DivideBy(across.outputs),
               .pixels = Narrow(p.y.shape[0] * down.outputs * across.outputs),
               // A phase that meets no tap has no rows; kernels divide by the width.
               .height = across.taps ? down.taps : 0,
               .width = std::max(across.taps, 1),
               .stride_y = 1,
               .stride_x = 1,
               .dilation_y = down.dilation,
               .dilation_x = across.dilation,
               .top = down.pad,
               .left = across.pad};
  return op;
}

}  // namespace

std::vector<Linear> Lower(const Problem& p, Plan& plan) {
  Linear op = Operands(p, plan);
  if (p.op == OpKind::kFullyConnected) {
    ShapeFullyConnected(p, op);
  } else if (p.op == OpKind::kMatmul) {
    ShapeMatmul(p, op, plan);
  } else {
    ShapeConvolution(p, op);
  }
  if (p.op != OpKind::kConvTranspose2d) return {op};
  std::vector<Linear> phases;
  for (int row = 0; row < std::min(p.stride[0], p.y.shape[2]); ++row) {
    for (int column = 0; column < std::min(p.stride[1], p.y.shape[3]); ++column) {
      phases.push_back(PhaseConvolution(p, op, row, column));
    }
  }
  return phases;
}

}  // namespace opcert::kernels::opencl
