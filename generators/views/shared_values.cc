#include "generators/views/shared_values.h"

#include <fmt/core.h>

#include <memory>

#include "generators/views/view_keys.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

// The first element at the address of this one.
int64_t FirstAt(const Shape& shape, const Shape& strides, int64_t index) {
  int64_t first = 0;
  int64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (strides[axis] != 0) first += index / step % shape[axis] * step;
  }
  return first;
}

void Repeat(const Shape& strides, Tensor& tensor) {
  const auto whole = std::make_shared<const Tensor>(tensor);
  tensor.values.clear();
  tensor.source = [whole, strides](int64_t first, std::span<double> out) {
    const int64_t row = whole->shape.back();
    while (!out.empty()) {
      const std::span part = out.first(std::min(row - first % row, std::ssize(out)));
      whole->Read(FirstAt(whole->shape, strides, first), strides.back() ? part : part.first(1));
      if (strides.back() == 0) std::fill(part.begin() + 1, part.end(), part[0]);
      first += std::ssize(part);
      out = out.subspan(part.size());
    }
  };
  if (whole->InMemory()) tensor = {TensorSpec(tensor), tensor.All()};
}

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace

bool SharesValues(const Signature& signature, const std::vector<Place>& places) {
  for (size_t i = 0; i < std::min(places.size(), signature.inputs.size()); ++i) {
    if (places[i].same_as || places[i].Repeats(signature.inputs[i].shape)) return true;
  }
  return false;
}

void ShareValues(const Signature& signature, const std::vector<Place>& places, Inputs& inputs) {
  if (!SharesValues(signature, places)) return;
  inputs.random_signs = false;
  for (size_t i = 0; i < inputs.tensors.size(); ++i) {
    Tensor& tensor = inputs.tensors[i];
    if (const std::optional<size_t> leader = places[i].same_as) {
      tensor.values = inputs.tensors[*leader].values;
      tensor.source = inputs.tensors[*leader].source;
    } else if (places[i].Repeats(tensor.shape)) {
      Repeat(places[i].strides, tensor);
    }
  }
}

void CheckSharedValues(const Case& test, const Signature& signature,
                       const std::vector<Place>& places) {
  for (size_t i = 0; i < std::min(places.size(), signature.inputs.size()); ++i) {
    const TensorSpec& spec = signature.inputs[i];
    const auto given = test.values.find(spec.name);
    if (given == test.values.end()) continue;
    const std::vector<double>& values = given->second;
    if (const std::optional<size_t> leader = places[i].same_as) {
      const std::string_view name = signature.inputs[*leader].name;
      const auto theirs = test.values.find(name);
      if (theirs != test.values.end() && std::ranges::equal(values, theirs->second, Same)) continue;
      throw InputError(fmt::format("{0}{1} gives {1} the values of {2}, so set only those", kView,
                                   spec.name, name));
    }
    for (int64_t at = 0; at < std::ssize(values) && places[i].Repeats(spec.shape); ++at) {
      const int64_t first = FirstAt(spec.shape, places[i].strides, at);
      if (Same(values[at], values[first])) continue;
      throw InputError(fmt::format(
          "values.{1} differs at positions {2} and {3}, which {0}{1} puts at one address", kView,
          spec.name, first, at));
    }
  }
}

}  // namespace opcert
