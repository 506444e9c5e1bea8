// A created op: oneDNN primitives, and the reorders that take tensors to and from their formats.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "backends/ports/native_port.h"
#include "backends/ports/onednn/versions.h"

namespace opcert::port::onednn {

using Arguments = std::unordered_map<int, dnnl::memory>;

struct Device {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
};

dnnl::memory::data_type TypeOf(const opcert_tensor& tensor);
// The tensor as it lies in the caller's buffer.
Desc Describe(const opcert_tensor& tensor);
// The same type under other dimensions, row-major.
Desc RowMajor(const opcert_tensor& tensor, const Dims& dims);
// Leaves the format to oneDNN.
Desc AnyFormat(const Desc& desc);
// Version 3 adds a bias after the scales, so an s32 one is scaled to f32 first.
Desc BiasFormat(const Desc& given);
// The height and width of an attribute, plus `shift`.
Dims Pair(const Call& call, const char* name, int64_t shift = 0);

class Plan {
 public:
  explicit Plan(Device& device) : device_(device) {}

  const dnnl::engine& Engine() const { return device_.engine; }

  // The caller's buffer, seen as `given`.
  dnnl::memory Bind(const opcert_tensor& tensor, const Desc& given);
  // An input in the format `wanted`. A constant is reordered now, any other at each run.
  dnnl::memory Input(const opcert_tensor& tensor, const Desc& given, const Desc& wanted);
  // These quantize the next primitive. Version 2 keeps the values in `attributes`, and scales the
  // result along axis 1. Version 3 takes them at each run, and scales `argument` along `axes`.
  void Scale(dnnl::primitive_attr& attributes, int argument, int axes,
             const std::vector<float>& scales);
  void Shift(dnnl::primitive_attr& attributes, int argument, int32_t zero_point);
  // The bias in BiasFormat(given). Call it after Scale.
  dnnl::memory Bias(const opcert_tensor& tensor, const Desc& given);
  // Adds the primitive that reads `arguments` and writes y, which the caller sees as `given`.
  void Compute(const Call& call, const dnnl::primitive_desc_base& primitive, Arguments arguments,
               const Desc& given);
  // Adds a condition on a tensor's values: tested now for a constant, else at each run.
  void Check(const opcert_tensor& tensor, const std::function<void(const opcert_tensor&)>& check);

  void Run(const Call& call);

 private:
  void Reorder(const opcert_tensor& tensor, const dnnl::reorder& reorder, Arguments arguments);
  template <class T>
  dnnl::memory Constant(dnnl::memory::data_type type, const std::vector<T>& values) const;

  Device& device_;
  Arguments quantization_;
  std::vector<std::pair<std::string, dnnl::memory>> bindings_;
  std::vector<std::pair<std::string, std::function<void(const opcert_tensor&)>>> checks_;
  std::vector<std::pair<dnnl::primitive, Arguments>> steps_;
};

void PlanConvolution(const Call& call, Plan& plan);
void PlanTransposedConvolution(const Call& call, Plan& plan);
void PlanFullyConnected(const Call& call, Plan& plan);
void PlanMatmul(const Call& call, Plan& plan);
void PlanPooling(const Call& call, Plan& plan);
void PlanSoftmax(const Call& call, Plan& plan);
void PlanLayerNorm(const Call& call, Plan& plan);
void PlanConversion(const Call& call, Plan& plan);

}  // namespace opcert::port::onednn
