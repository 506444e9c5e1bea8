#include "reference/primitives/movement/indices.h"

#include <algorithm>
#include <numeric>

#include "reference/op/signature.h"
#include "reference/primitives/loaders.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

class IndicesNode : public Primitive<IndicesNode> {
 public:
  IndicesNode(Shape of_shape, const Shape& numbers) : values_(numbers.begin(), numbers.end()) {
    shape = std::move(of_shape);
    type = ElementType::kS32;
    Check(!numbers.empty() && std::ssize(numbers) == ElementCount(shape),
          "indices of {} elements have {} values", ElementCount(shape), numbers.size());
    Check(std::ranges::min(numbers) >= INT32_MIN && std::ranges::max(numbers) <= INT32_MAX,
          "an index does not fit in s32");
  }

  Record Save() const override {
    return {"indices", {{"shape", shape}, {"values", Shape(values_.begin(), values_.end())}}};
  }
  int64_t Work() const override { return 0; }
  std::span<const double> Borrow(const Inputs& /*inputs*/) const override { return values_; }

  template <class T>
  void Define(const Arguments<T>& /*in*/, std::span<T> out) const {
    std::copy(values_.begin(), values_.end(), out.begin());
  }

  Errors Bound(Frame& /*frame*/) const override { return {}; }

  Value Region(const Box& box, Slicer& /*slicer*/) const override {
    const Shape strides = DenseStrides(shape);
    const double* first = &values_[OffsetOf(box.start, strides)];
    Shape numbers;
    Walk<1>(box.shape, {strides}, [&](int64_t, const auto& at) {
      numbers.push_back(static_cast<int64_t>(first[at[0]]));
    });
    return Indices(box.shape, numbers);
  }

 private:
  std::vector<double> values_;
};

}  // namespace

Value Indices(Shape shape, const Shape& numbers) {
  return Apply<IndicesNode>(std::move(shape), numbers);
}

Value Iota(int64_t count) {
  Check(0 < count && count <= kMaxWholeElements, "Iota cannot count {} elements", count);
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return Indices({count}, numbers);
}

std::vector<Loader> IndicesLoaders() {
  return {{"indices", 0, 0, [](const Record& r, const Outputs&) {
             return Indices(r.Ints("shape"), r.Ints("values"));
           }}};
}

}  // namespace opcert
