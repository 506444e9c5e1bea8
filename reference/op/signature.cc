#include "reference/op/signature.h"

#include <array>

#include "reference/input_error.h"

namespace opcert {

const Shape& Signature::RequireShape(const Params& params, std::string_view key, size_t min_rank,
                                     size_t max_rank) {
  const Shape& shape = params.Ints(key);
  if (shape.size() < min_rank || shape.size() > max_rank) {
    const std::string ranks = min_rank == max_rank ? fmt::format("{}", min_rank)
                                                   : fmt::format("{} to {}", min_rank, max_rank);
    throw InputError(fmt::format("{}={} has {} axes; this op takes {}", key, ShapeText(shape),
                                 shape.size(), ranks));
  }
  if (ElementCount(shape) == 0) Require(false, "{}={} has a size below 1", key, ShapeText(shape));
  return shape;
}

int64_t Signature::RequirePositive(const Params& params, std::string_view key) {
  const int64_t value = params.Int(key);
  return Require(value >= 1, "{}={} must be at least 1", key, value) ? value : 1;
}

size_t Signature::RequireAxis(const Params& params, size_t rank) {
  const int64_t axis = params.Int("axis");
  const auto count = static_cast<int64_t>(rank);
  if (!Require(-count <= axis && axis < count, "axis={} is not one of {} axes", axis, count)) {
    attributes.emplace_back("axis", Shape{axis});
    return 0;
  }
  attributes.emplace_back("axis", Shape{(axis + count) % count});
  return (axis + count) % count;
}

const TensorSpec* Signature::FindInput(std::string_view name) const {
  for (const TensorSpec& input : inputs) {
    if (input.name == name) return &input;
  }
  return nullptr;
}

int64_t Signature::InputElements() const {
  int64_t count = 0;
  for (const TensorSpec& input : inputs) count += ElementCount(input.shape);
  return count;
}

int64_t Signature::OutputElements() const {
  int64_t count = 0;
  for (const TensorSpec& output : outputs) count += ElementCount(output.shape);
  return count;
}

bool Signature::WithinLimits() const {
  return InputElements() + OutputElements() <= kMaxElements && work <= kMaxWork;
}

bool Signature::FitsWhole() const {
  return InputElements() + 4 * OutputElements() <= kMaxWholeElements && work <= kMaxWholeWork;
}

std::vector<std::string_view> ImageAxes(size_t rank) {
  std::vector<std::string_view> axes = {"batch", "channel", "plane", "row", "column"};
  if (rank == 1) return {"element"};
  axes.erase(axes.begin() + 2, axes.end() - static_cast<int64_t>(rank - 2));
  return axes;
}

std::vector<std::string_view> MatrixAxes(size_t rank) {
  constexpr std::array<std::string_view, 5> kAxes = {"stack", "outer batch", "batch", "row",
                                                     "column"};
  return {kAxes.end() - rank, kAxes.end()};
}

}  // namespace opcert
