// Tensors as the oracles see them: doubles in logical, row-major order. Type and layout only say
// how a backend gets them (see layout.h).
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/tensor/element_type.h"

namespace opcert {

using Shape = std::vector<int64_t>;

enum class Layout : uint8_t { kNchw, kNhwc, kNc4hw4 };

struct TensorSpec {
  std::string_view name;
  ElementType type = ElementType::kF32;
  Shape shape;
  Layout layout = Layout::kNchw;
  bool constant = false;
  uint32_t reduced_axes = 0;  // Bit i is set if a dot product runs along axis i.

  bool operator==(const TensorSpec&) const = default;
};

struct Tensor : TensorSpec {
  std::vector<double> values;
};

// Saturates far below overflow, so that absurd sizes can be compared with limits. Sizes below 1
// count as 0.
int64_t ElementCount(std::span<const int64_t> shape);
inline int64_t Product(std::initializer_list<int64_t> sizes) { return ElementCount(sizes); }

Shape Coordinates(const Shape& shape, int64_t index);
std::string ShapeText(const Shape& shape);
double LargestMagnitude(std::span<const double> values);

// Splits the elements into the rows that dot products run along, by `reduced_axes`.
class RowView {
 public:
  explicit RowView(const TensorSpec& spec);

  int64_t Rows() const { return std::ssize(row_starts_); }
  int64_t Length() const { return std::ssize(steps_); }
  int64_t Index(int64_t row, int64_t position) const { return row_starts_[row] + steps_[position]; }

 private:
  std::vector<int64_t> row_starts_{0};
  std::vector<int64_t> steps_{0};
};

// The inputs of one run of an op.
struct Inputs {
  std::vector<Tensor> tensors;
  // Both operands have independent random signs, which the statistical rule needs.
  bool random_signs = false;

  const Tensor* Find(std::string_view name) const;
  Tensor* Find(std::string_view name);
  const Tensor& operator[](std::string_view name) const;
};

}  // namespace opcert
