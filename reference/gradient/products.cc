// The gradients of a matrix product and of a convolution are products of the same kind.
#include "reference/gradient/rules.h"
#include "reference/primitives/products/window_record.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

// Without the narrowing that a product wraps it in, since the new product does so again.
Value Bare(Value operand) {
  while (operand->IsIdentity()) {
    const std::string primitive = operand->Save().primitive;
    if (primitive != "operand" && primitive != "activations") break;
    operand = Value(operand->operands[0]);
  }
  return operand;
}

struct Matrices {
  Value stack;
  bool transposed;

  Matrices Transposed() const { return {stack, !transposed}; }
};

// Moves the `summed` axes of the batch into the reduced one, which is the last or the last but one.
Value Folded(const Value& stack, const Shape& batch, const Shape& summed, bool reduced_last) {
  Shape whole = batch;
  whole.insert(whole.end(), {stack.size(-2), stack.size(-1)});
  Shape order;
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(batch); ++axis) {
    if (std::ranges::count(summed, axis) > 0) continue;
    order.push_back(axis);
    shape.push_back(batch[axis]);
  }
  order.insert(order.end(), {-2, -1});
  order.insert(order.end() - (reduced_last ? 1 : 2), summed.begin(), summed.end());
  shape.insert(shape.end(), {stack.size(-2), stack.size(-1)});
  shape.end()[reduced_last ? -1 : -2] = -1;
  return Reshape(Permute(Broadcast(stack, whole), order), shape);
}

// a times b, summed over the axes along which `target` is broadcast to the batch.
Value ProductFor(const Matrices& target, Matrices a, Matrices b, const Shape& batch) {
  if (target.transposed) std::tie(a, b) = std::pair(b.Transposed(), a.Transposed());
  const Shape& shape = target.stack.shape();
  const Shape strides = BroadcastStrides({shape.begin(), shape.end() - 2}, batch);
  Shape summed;
  for (int64_t axis = 0; axis < std::ssize(batch); ++axis) {
    if (strides[axis] == 0 && batch[axis] > 1) summed.push_back(axis);
  }
  if (!summed.empty()) {
    a.stack = Folded(a.stack, batch, summed, !a.transposed);
    b.stack = Folded(b.stack, batch, summed, b.transposed);
  }
  return Reshape(
      MatMul(a.stack, b.stack, {.transpose_x = a.transposed, .transpose_w = b.transposed}), shape);
}

// `window` slides over `wide` and has the positions of `narrow`. The batch takes the place of the
// channels, and `narrow` that of the filter.
Value WeightGradient(const Value& wide, const Value& narrow, WindowAxes window, int64_t groups) {
  for (WindowAxis& axis : window) {
    std::swap(axis.kernel, axis.output);
    std::swap(axis.stride, axis.dilation);
  }
  const int64_t channels = wide.size(1) / groups;
  Shape shape = wide.shape();
  shape[0] = channels;
  shape[1] = groups * wide.size(0);
  const Value images = Permute(Reshape(wide, {wide.size(0), groups, channels, -1}), {2, 1, 0, 3});
  return Transpose(Convolve(Reshape(images, shape), Transpose(narrow, 0, 1),
                            {.window = window, .groups = groups}),
                   0, 1);
}

}  // namespace

Outputs MatMulGradient(const Step& step) {
  const Matrices x = {Bare(step[0]), step.record.Int("transpose_x") != 0};
  const Matrices w = {Bare(step[1]), step.record.Int("transpose_w") != 0};
  const Matrices dy = {step.dy, false};
  const Shape batch(step.y.shape().begin(), step.y.shape().end() - 2);
  return {ProductFor(x, dy, w.Transposed(), batch), ProductFor(w, x.Transposed(), dy, batch),
          step.dy};
}

Outputs ConvolutionGradient(const Step& step) {
  const Value x = Bare(step[0]);
  const int64_t groups = step.record.Int("groups");
  const bool transposed = step.record.Int("transposed") != 0;
  const WindowAxes window = LoadWindow(step.record);
  WindowAxes reversed = window;
  for (WindowAxis& axis : reversed) std::swap(axis.input, axis.output);
  Shape channels(step.y.rank() - 1, 1);
  channels[0] = step.y.size(1);
  return {Convolve(step.dy, Bare(step[1]),
                   {.window = reversed, .groups = groups, .transposed = !transposed}),
          transposed ? WeightGradient(step.dy, x, reversed, groups)
                     : WeightGradient(x, step.dy, window, groups),
          Reshape(SumTo(step.dy, channels), {-1})};
}

}  // namespace opcert
