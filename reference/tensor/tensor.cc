#include "reference/tensor/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

double LargestMagnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) {
    largest = std::isnan(value) ? kInfinity : std::max(largest, std::abs(value));
  }
  return largest;
}

RowView::RowView(const TensorSpec& spec) {
  int64_t stride = 1;
  for (size_t axis = spec.shape.size(); axis-- > 0; stride *= spec.shape[axis]) {
    std::vector<int64_t>& offsets = spec.reduced_axes >> axis & 1 ? steps_ : row_starts_;
    const int64_t inner = std::ssize(offsets);
    offsets.resize(inner * spec.shape[axis]);
    for (int64_t i = inner; i < std::ssize(offsets); ++i) offsets[i] = offsets[i - inner] + stride;
  }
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
