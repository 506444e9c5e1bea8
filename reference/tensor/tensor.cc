#include "reference/tensor/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace opcert {

int64_t ElementCount(std::span<const int64_t> shape) {
  constexpr int64_t kSaturated = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size <= 0) return 0;
    if (__builtin_mul_overflow(count, size, &count) || count > kSaturated) count = kSaturated;
  }
  return count;
}

Shape Coordinates(const Shape& shape, int64_t index) {
  Shape at(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) at[axis] = index % shape[axis];
  return at;
}

std::string ShapeText(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

void Tensor::Read(int64_t first, std::span<double> out) const {
  if (source) return source(first, out);
  std::copy_n(values.begin() + first, out.size(), out.begin());
}

std::vector<double> Tensor::All() const {
  std::vector<double> all;
  all.reserve(ElementCount(shape));
  ForEachPart(
      [&](std::span<const double> part) { all.insert(all.end(), part.begin(), part.end()); });
  return all;
}

void Tensor::ForEachPart(const std::function<void(std::span<const double>)>& visit) const {
  if (!source) return visit(values);
  constexpr int64_t kPart = 4096;
  const int64_t count = ElementCount(shape);
  std::vector<double> part;
  for (int64_t first = 0; first < count; first += kPart) {
    part.resize(std::min(kPart, count - first));
    source(first, part);
    visit(part);
  }
}

RowView::RowView(const TensorSpec& spec) {
  for (size_t axis = spec.shape.size(); axis-- > 0;) {
    const int64_t size = spec.shape[axis];
    const bool reduced = spec.reduced_axes >> axis & 1;
    if (size == 1) continue;
    if (axes_.empty() || axes_.back().reduced != reduced) axes_.push_back({1, reduced});
    axes_.back().size *= size;
    (reduced ? length_ : rows_) *= size;
  }
  if (axes_.empty()) axes_.push_back({1, false});
}

int64_t RowView::Index(int64_t row, int64_t position) const {
  int64_t index = 0;
  int64_t stride = 1;
  for (const Axis& axis : axes_) {
    int64_t& rest = axis.reduced ? position : row;
    index += rest % axis.size * stride;
    rest /= axis.size;
    stride *= axis.size;
  }
  return index;
}

std::pair<int64_t, int64_t> RowView::Locate(int64_t index) const {
  std::array<int64_t, 2> at = {0, 0};
  std::array<int64_t, 2> strides = {1, 1};
  for (const Axis& axis : axes_) {
    at[axis.reduced] += index % axis.size * strides[axis.reduced];
    strides[axis.reduced] *= axis.size;
    index /= axis.size;
  }
  return {at[0], at[1]};
}

const Tensor* Inputs::Find(std::string_view name) const {
  for (const Tensor& tensor : tensors) {
    if (tensor.name == name) return &tensor;
  }
  return nullptr;
}

Tensor* Inputs::Find(std::string_view name) {
  return const_cast<Tensor*>(std::as_const(*this).Find(name));
}

const Tensor& Inputs::operator[](std::string_view name) const {
  const Tensor* tensor = Find(name);
  if (!tensor) throw std::logic_error(fmt::format("no input named {}", name));
  return *tensor;
}

}  // namespace opcert
