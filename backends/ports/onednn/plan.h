// A created op: oneDNN primitives, and the reorders that take tensors to and from their formats.
#pragma once

#include <dnnl.hpp>
#include <functional>
#include <unordered_map>
#include <vector>

#include "backends/ports/native_port.h"

namespace opcert::port::onednn {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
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
  // Adds the primitive that reads `arguments` and writes y, which the caller sees as `given`.
  void Compute(const Call& call, const dnnl::primitive_desc_base& primitive, Arguments arguments,
               const Desc& given);
  // Adds a condition on a tensor's values: tested now for a constant, else at each run.
  void Check(const opcert_tensor& tensor, const std::function<void(const opcert_tensor&)>& check);

  void Run(const Call& call);

 private:
  Device& device_;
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
