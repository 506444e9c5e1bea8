// Tensors as the oracles see them: doubles in logical, row-major order. Type and layout only say
// how a backend gets them (see layout.h).
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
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

// A large one holds no elements, and makes those that are asked for.
struct Tensor : TensorSpec {
  bool InMemory() const { return !source; }
  // The elements from `first` on. Any thread may call it.
  void Read(int64_t first, std::span<double> out) const;
  std::vector<double> All() const;
  // Calls visit(elements) for all of them, in order, a part at a time.
  void ForEachPart(const std::function<void(std::span<const double>)>& visit) const;

  std::vector<double> values;
  std::function<void(int64_t first, std::span<double> out)> source;  // In place of the values.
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

  int64_t Rows() const { return rows_; }
  int64_t Length() const { return length_; }
  int64_t Index(int64_t row, int64_t position) const;

  // Calls visit(i, row, position) for the elements first + i.
  template <class Visit>
  void ForEach(int64_t first, int64_t count, Visit visit) const {
    const Axis inner = axes_.front();
    for (int64_t i = 0; i < count;) {
      auto [row, position] = Locate(first + i);
      int64_t& moving = inner.reduced ? position : row;
      for (const int64_t end = std::min(count, i + inner.size - (first + i) % inner.size); i < end;
           ++i, ++moving) {
        visit(i, row, position);
      }
    }
  }

 private:
  struct Axis {
    int64_t size;
    bool reduced;
  };

  std::pair<int64_t, int64_t> Locate(int64_t index) const;

  std::vector<Axis> axes_;  // Innermost first, with neighbours of one kind merged.
  int64_t rows_ = 1;
  int64_t length_ = 1;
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
