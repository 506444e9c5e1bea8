#include "backends/adapter/dense_call.h"

#include <algorithm>
#include <new>

namespace opcert::adapter {
namespace {

// Views have no 4-bit types.
size_t ElementBytes(opcert_type type) { return (opcert_type_bits(type) + 7) / 8; }

std::vector<int64_t> DenseStrides(const opcert_tensor& tensor) {
  std::vector<int64_t> strides(tensor.rank, 1);
  const bool channels_last = tensor.layout == OPCERT_NHWC;
  int64_t stride = channels_last ? tensor.shape[1] : 1;
  for (int32_t axis = tensor.rank - 1; axis >= 0; --axis) {
    if (channels_last && axis == 1) continue;
    strides[axis] = stride;
    stride *= tensor.shape[axis];
  }
  return strides;
}

void CopyElements(const opcert_tensor& from, const opcert_tensor& to) {
  if (!opcert_is_view(&from) && !opcert_is_view(&to)) {
    memcpy(to.data, from.data, from.bytes);
    return;
  }
  const size_t element = ElementBytes(from.type);
  const int32_t last = from.rank - 1;
  const int64_t run = from.strides[last] == 1 && to.strides[last] == 1 ? from.shape[last] : 1;
  for (int64_t row = 0, count = opcert_count(&from); row < count; row += from.shape[last]) {
    const char* source = static_cast<const char*>(from.data) + opcert_offset(&from, row) * element;
    char* target = static_cast<char*>(to.data) + opcert_offset(&to, row) * element;
    const int64_t runs = from.shape[last] / run;
    const auto copy = [=, in = from.strides[last] * element,
                       out = to.strides[last] * element](size_t bytes) {
      for (int64_t i = 0; i < runs; ++i) memcpy(target + i * out, source + i * in, bytes);
    };
    // With a constant size, a copy is one instruction.
    const size_t bytes = run * element;
    bytes == 2 ? copy(2) : bytes == 4 ? copy(4) : copy(bytes);
  }
}

bool IsOverwritten(const opcert_tensor& input, const opcert_call& call) {
  return input.data &&
         std::any_of(call.outputs, call.outputs + call.output_count,
                     [&](const opcert_tensor* output) { return output->data == input.data; });
}

}  // namespace

DenseCall::DenseCall(const opcert_call& call, DenseConstants& constants)
    : given_(call), dense_(call), tensors_(call.inputs, call.inputs + call.input_count) {
  tensors_.insert(tensors_.end(), call.outputs, call.outputs + call.output_count);
  dense_.inputs = tensors_.data();
  dense_.outputs = tensors_.data() + call.input_count;
  for (int32_t i = 0; i < std::ssize(tensors_); ++i) {
    const opcert_tensor& given = *tensors_[i];
    const bool input = i < call.input_count;
    if (!opcert_is_view(&given) && !(input && IsOverwritten(given, call))) continue;
    copies_.reserve(tensors_.size());
    auto& [copy, strides] = copies_.emplace_back(Copy{given});
    if (given.view) {
      strides = DenseStrides(given);
      copy.strides = strides.data();
      copy.bytes = opcert_count(&given) * ElementBytes(given.type);
    }
    copy.view = 0;
    copy.buffer = i;
    copy.buffer_offset = 0;
    copy.buffer_bytes = copy.bytes;
    tensors_[i] = &copy;
    if (!given.data) continue;
    bool fresh = true;
    if (given.constant) {
      const auto [kept, added] = constants.try_emplace(given.name, copy.bytes);
      copy.data = kept->second.data();
      fresh = added;
    } else {
      copy.data = call.host->scratch(call.host, copy.bytes);
      if (!copy.data) throw std::bad_alloc();
    }
    if (input && fresh) CopyElements(given, copy);
  }
}

void DenseCall::ScatterOutputs() const {
  for (int32_t i = 0; i < given_.output_count; ++i) {
    if (dense_.outputs[i] != given_.outputs[i])
      CopyElements(*dense_.outputs[i], *given_.outputs[i]);
  }
}

}  // namespace opcert::adapter
