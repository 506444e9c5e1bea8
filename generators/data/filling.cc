#include "generators/data/filling.h"

namespace opcert {

Tensor BlankTensor(const TensorSpec& spec, bool in_memory) {
  if (in_memory) return {spec, std::vector<double>(ElementCount(spec.shape))};
  return {spec, {}, [](int64_t /*first*/, std::span<double> part) { std::ranges::fill(part, 0); }};
}

void FillConstant(Tensor& tensor, double value) {
  FillParts(tensor,
            [value](int64_t /*first*/, std::span<double> part) { std::ranges::fill(part, value); });
}

RowView LastAxis(const TensorSpec& spec) {
  return RowView({.shape = spec.shape, .reduced_axes = 1U << spec.shape.size() >> 1});
}

double ElementOf(const Tensor& tensor, int64_t index) {
  double value = 0;
  tensor.Read(index, {&value, 1});
  return value;
}

void Plant(Tensor& tensor, std::vector<Planting> plantings) {
  std::ranges::stable_sort(plantings, {}, &Planting::index);
  EditParts(tensor, [all = std::make_shared<const std::vector<Planting>>(std::move(plantings))](
                        int64_t first, std::span<double> part) {
    auto next = std::ranges::lower_bound(*all, first, {}, &Planting::index);
    for (; next != all->end() && next->index < first + std::ssize(part); ++next) {
      double& value = part[next->index - first];
      value = next->adds ? value + next->value : next->value;
    }
  });
}

}  // namespace opcert
