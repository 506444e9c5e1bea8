#include "backends/worker/geometry.h"

namespace opcert::worker {

size_t ElementBytes(opcert_type type) { return (opcert_type_bits(type) + 7) / 8; }

Geometry::Geometry(const WireTensor& tensor) : run_(tensor.bytes) {
  if (!tensor.view) return;
  run_ = ElementBytes(tensor.type);
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    axes_.push_back({static_cast<uint64_t>(tensor.shape[axis]), tensor.strides[axis] * run_});
  }
  if (tensor.layout == OPCERT_NHWC) std::rotate(axes_.begin() + 1, axes_.begin() + 2, axes_.end());
  std::erase_if(axes_, [](Axis axis) { return axis.size == 1; });
  for (; !axes_.empty() && axes_.back().stride == run_; axes_.pop_back()) run_ *= axes_.back().size;
}

uint64_t Geometry::Span() const {
  uint64_t span = run_;
  for (const Axis axis : axes_) span += (axis.size - 1) * axis.stride;
  return span;
}

Geometry::Axis Geometry::Outermost() const {
  Axis outermost = {1, 0};
  for (const Axis axis : axes_) {
    if (axis.stride > outermost.stride) outermost = axis;
  }
  return outermost;
}

Geometry Geometry::Distinct() const {
  Geometry distinct = *this;
  std::erase_if(distinct.axes_, [](Axis axis) { return axis.stride == 0; });
  return distinct;
}

uint64_t Geometry::DenseBytes() const {
  uint64_t bytes = run_;
  for (const Axis axis : axes_) bytes *= axis.size;
  return bytes;
}

std::vector<Extent> ExtentsOf(const Step& step) {
  std::vector<Extent> extents;
  extents.reserve(step.TensorCount());
  for (size_t i = 0; i < step.TensorCount(); ++i) {
    const WireTensor& tensor = step.Tensor(i);
    const size_t owner = tensor.buffer < 0 ? i : tensor.buffer;
    const Extent& own = extents.emplace_back(
        Extent{owner, tensor.offset * ElementBytes(tensor.type), 0, Geometry(tensor)});
    uint64_t& bytes = extents.at(owner).buffer_bytes;
    bytes = std::max(bytes, own.offset + own.geometry.Span());
  }
  for (Extent& extent : extents) extent.buffer_bytes = extents[extent.owner].buffer_bytes;
  return extents;
}

}  // namespace opcert::worker
