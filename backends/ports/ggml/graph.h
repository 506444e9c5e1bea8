// One op as a ggml graph: its tensors tied to those of a call, its memory, and its runs.
// ggml counts axes from the innermost, so its `ne` is a shape reversed.
#pragma once

#include <ggml.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backends/ports/ggml/device.h"
#include "backends/ports/native_port.h"

namespace opcert::port::ggml {

using Tensor = ggml_tensor*;
using Sizes = std::array<int64_t, GGML_MAX_DIMS>;

// Thrown by a graph that depends on values which only a run has.
struct NeedsRun {};

class Graph {
 public:
  static constexpr size_t kMostTensors = 256;

  Graph(const Device& device, bool running);

  // NOLINTNEXTLINE(google-explicit-constructor): every function of ggml takes the context first.
  operator ggml_context*() const { return context_.get(); }
  const Device& Target() const { return device_; }

  // An input with its own strides; with dense rows; dense; and dense in f32.
  Tensor Strided(const opcert_tensor& input);
  Tensor Rows(const opcert_tensor& input);
  Tensor Dense(const opcert_tensor& input);
  Tensor Floats(const opcert_tensor& input);
  Tensor Indices(const opcert_tensor& input);  // In s32.

  // Call it before reading an input's values.
  const opcert_tensor& Values(const opcert_tensor& input) const;
  // A tensor that the port computed.
  template <class T>
  Tensor Constant(ggml_type type, const Sizes& sizes, const std::vector<T>& data) {
    return ConstantOfBytes(type, sizes, std::as_bytes(std::span(data)));
  }

  // The elements of `result` go to the output in their logical order, whatever its shape.
  void Output(const Call& call, int32_t index, Tensor result);

  // After the last output.
  void Finish(const Call& call);
  void Run(const Call& call);

 private:
  struct Input {
    Tensor tensor;
    std::string name;
    bool constant;
  };
  struct Result {
    Tensor tensor;
    int32_t index;
  };
  struct Computed {
    Tensor tensor;
    std::vector<std::byte> bytes;
  };

  Tensor Describe(const opcert_tensor& tensor);
  Tensor ConstantOfBytes(ggml_type type, const Sizes& sizes, std::span<const std::byte> bytes);
  const void* ConstantData(const Call& call, Tensor tensor) const;
  void Repack(const Call& call, Tensor product);
  void PointAtHostMemory(const Call& call);
  void Upload(const Call& call);
  void Compute();
  void Download(const Call& call);

  const Device& device_;
  bool running_;
  ggml_context_ptr context_;
  ggml_cgraph* graph_;
  ggml_cgraph* one_node_;
  std::vector<ggml_backend_buffer_ptr> buffers_;
  std::vector<Input> inputs_;
  std::vector<Result> results_;
  std::vector<Computed> computed_;
};

}  // namespace opcert::port::ggml
