#include "generators/data/needles.h"

#include "generators/data/filling.h"

namespace opcert {

bool IsNeedle(Random random, int64_t length, int64_t position) {
  if (position == 0 || position == length - 1) return true;
  if (position == random.Between(0, length - 1)) return true;
  return position == random.Between(0, length - 1);
}

void PlantNeedles(int64_t length, double height, Random random, Tensor& tensor) {
  const int64_t runs = ElementCount(tensor.shape) / length;
  const RowView rows({.shape = {runs, length}, .reduced_axes = 0b10});
  EditRows(tensor, rows, [=](double value, int64_t run, int64_t position) {
    if (!IsNeedle(random.After(2 * run), length, position)) return value;
    return height * random.After(2 * runs + run * length + position).Real(1, 2);
  });
}

}  // namespace opcert
