#include "backends/calibration/library/run.h"

#include <stdexcept>
#include <string>

namespace opcert::library {
namespace {

Array Zeros(const opcert_tensor* tensor) {
  return {.tensor = tensor,
          .type = tensor->type,
          .shape = {tensor->shape, tensor->shape + tensor->rank},
          .values = std::vector<double>(opcert_count(tensor))};
}

}  // namespace

int64_t Array::Count(int64_t first, int64_t end) const {
  int64_t count = 1;
  for (int64_t axis = first; axis < end; ++axis) count *= shape[axis];
  return count;
}

double Array::Broadcast(const Array& result, int64_t index) const {
  if (Count() == result.Count()) return values[index];
  int64_t at = 0;
  int64_t stride = 1;
  for (int64_t back = 1; back <= Rank(); ++back) {
    if (Size(-back) > 1) at += index % result.Size(-back) * stride;
    index /= result.Size(-back);
    stride *= Size(-back);
  }
  return values[at];
}

Run::Run(const opcert_call& of_call, std::string_view fault) : call(of_call), fault_(fault) {
  for (int32_t i = 0; i < call.input_count; ++i) {
    Array& input = inputs_.emplace_back(Zeros(call.inputs[i]));
    for (int64_t at = 0; at < input.Count(); ++at) input[at] = opcert_load(input.tensor, at);
  }
  for (int32_t i = 0; i < call.output_count; ++i) outputs_.push_back(Zeros(call.outputs[i]));
}

const Array& Run::operator[](std::string_view input) const {
  for (const Array& array : inputs_) {
    if (array.tensor->name == input) return array;
  }
  throw std::runtime_error("there is no input " + std::string(input));
}

const opcert_attribute& Run::Attribute(const char* name) const {
  const opcert_attribute* attribute = opcert_find(&call, name);
  if (!attribute) throw std::runtime_error(std::string("there is no attribute ") + name);
  return *attribute;
}

void Run::Store() const {
  for (const Array& output : outputs_) {
    for (int64_t at = 0; at < output.Count(); ++at) opcert_store(output.tensor, at, output[at]);
  }
}

}  // namespace opcert::library
