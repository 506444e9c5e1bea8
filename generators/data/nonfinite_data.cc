#include "generators/data/nonfinite_data.h"

#include "generators/data/filling.h"

namespace opcert {
namespace {

constexpr int64_t kElementsForEach = 256;
constexpr int64_t kLinesForEach = 8;
constexpr int64_t kFarthestFromEnd = 3;

// All lie at one end of one axis, so that no other in the same line can make up for a lost one. The
// first is at that end of every axis, for loops that take the tensor as flat.
std::vector<int64_t> IndicesAtEnd(bool tail, const Shape& shape, Random& random) {
  const int64_t count = ElementCount(shape);
  std::vector<int64_t> indices = {tail ? count - 1 : 0};
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.empty()) return indices;
  const size_t axis = axes[random.Between(0, std::ssize(axes) - 1)];
  const int64_t length = shape[axis];
  const int64_t step = ElementCount(std::span(shape).subspan(axis + 1));
  const int64_t lines = count / length;
  for (int64_t more = std::min(lines / kLinesForEach, count / kElementsForEach + 2); more > 0;
       --more) {
    const int64_t line = random.Between(0, lines - 1);
    const int64_t inward =
        random.OneIn(3) ? random.Between(0, std::min(kFarthestFromEnd, length - 1)) : 0;
    const int64_t position = tail ? length - 1 - inward : inward;
    indices.push_back((line / step * length + position) * step + line % step);
  }
  return indices;
}

}  // namespace

void PlantNonfinite(bool nan, std::string_view place, Random random, Tensor& tensor) {
  std::vector<Planting> plantings;
  const auto add = [&](int64_t index) {
    plantings.push_back({index, nan ? kNan : random.WithSign(kInfinity)});
  };
  if (place.empty()) {
    const int64_t count = ElementCount(tensor.shape);
    for (int64_t i = 0; i <= count / kElementsForEach; ++i) add(random.Between(0, count - 1));
  } else {
    for (const int64_t index : IndicesAtEnd(place == "tail", tensor.shape, random)) add(index);
  }
  Plant(tensor, std::move(plantings));
}

}  // namespace opcert
