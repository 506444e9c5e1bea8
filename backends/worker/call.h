// One step of a request, laid out as the C structs that a backend reads.
#pragma once

#include "backends/worker/geometry.h"

namespace opcert::worker {

// Points into the request, which must outlive it. Tensors start without data.
class Call {
 public:
  Call(const Request& request, const Step& step, const std::vector<Extent>& extents,
       opcert_host& host) {
    for (const WireAttribute& from : step.attributes) {
      attributes_.push_back({sizeof(opcert_attribute), from.name.c_str(),
                             static_cast<int32_t>(from.ints.size()), from.ints.data(), from.real,
                             from.word.c_str()});
    }
    for (size_t i = 0; i < step.TensorCount(); ++i) {
      const WireTensor& from = step.Tensor(i);
      tensors.push_back({.size = sizeof(opcert_tensor),
                         .name = from.name.c_str(),
                         .type = from.type,
                         .layout = from.layout,
                         .constant = from.constant,
                         .rank = static_cast<int32_t>(from.shape.size()),
                         .shape = from.shape.data(),
                         .strides = from.strides.data(),
                         .bytes = static_cast<size_t>(extents[i].geometry.Span()),
                         .view = from.view,
                         .buffer = static_cast<int32_t>(extents[i].owner),
                         .buffer_offset = static_cast<size_t>(extents[i].offset),
                         .buffer_bytes = static_cast<size_t>(extents[i].buffer_bytes)});
    }
    for (const opcert_attribute& attribute : attributes_) attribute_pointers_.push_back(&attribute);
    for (const opcert_tensor& tensor : tensors) tensor_pointers_.push_back(&tensor);
    call = {sizeof(opcert_call),
            &host,
            request.op.c_str(),
            static_cast<int32_t>(attributes_.size()),
            static_cast<int32_t>(step.inputs.size()),
            static_cast<int32_t>(step.outputs.size()),
            request.placement.poison,
            attribute_pointers_.data(),
            tensor_pointers_.data(),
            tensor_pointers_.data() + step.inputs.size()};
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  opcert_call call;
  std::vector<opcert_tensor> tensors;  // Inputs, then outputs.

 private:
  std::vector<opcert_attribute> attributes_;
  std::vector<const opcert_attribute*> attribute_pointers_;
  std::vector<const opcert_tensor*> tensor_pointers_;
};

}  // namespace opcert::worker
