#include "generators/case/op_generator.h"
#include "reference/input_error.h"
#include "reference/primitives/products/window_record.h"
#include "reference/program/builder.h"
#include "reference/program/evaluation.h"
#include "reference/spec/tensor_pattern.h"
#include "suites/python/core/bindings.h"
#include "suites/python/core/built_in.h"

namespace opcert::python {
namespace {

using Fields = decltype(Record::fields);
using Reals = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::vector<std::vector<double>> Evaluate(const Outputs& outputs,
                                          const std::map<std::string, Reals>& given) {
  const Program program(outputs);
  Inputs inputs;
  for (const Node* node : program.Nodes()) {
    const std::string_view name = InputName(*node);
    if (name.empty()) continue;
    const auto found = given.find(std::string(name));
    Check(found != given.end() &&
              static_cast<int64_t>(found->second.size()) == ElementCount(node->shape),
          "{} needs {} values", name, ElementCount(node->shape));
    const Reals& values = found->second;
    inputs.tensors.push_back(
        {{name, node->type, node->shape}, {values.data(), values.data() + values.size()}});
  }
  const Evaluation<double> evaluation(program, inputs);
  std::vector<std::vector<double>> results;
  results.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    results.emplace_back(evaluation.Output(i).begin(), evaluation.Output(i).end());
  }
  return results;
}

Shape AxesOf(std::string_view text, const std::map<std::string, int64_t>& given) {
  std::vector<SizeSpec> sizes;
  const TensorPattern pattern = ParseTensorPattern(text, sizes);
  Shape values;
  for (const SizeSpec& size : sizes) values.push_back(given.at(size.name));
  Shape axes;
  for (const Extent& axis : pattern.axes) axes.push_back(axis.Of(values));
  return axes;
}

void BindValue(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_prop_ro("shape", [](const Value& x) { return nb::tuple(nb::cast(x.shape())); })
      .def_prop_ro("type", [](const Value& x) { return Name(x.type()); })
      .def_prop_ro("operands", [](const Value& x) { return x->operands; })
      .def_prop_ro("primitive", [](const Value& x) { return x->Save().primitive; })
      .def_prop_ro("settings", [](const Value& x) { return x->Save().fields; })
      .def_prop_ro("is_identity", [](const Value& x) { return x->IsIdentity(); })
      .def_prop_ro("identity", [](const Value& x) { return std::bit_cast<uintptr_t>(x.get()); });
}

}  // namespace

void BindPrograms(nb::module_& module) {
  BindValue(module);
  module.def("apply", [](std::string primitive, const Outputs& operands, Fields settings) {
    return Load({std::move(primitive), std::move(settings)}, operands);
  });
  module.def("constant", [](Shape shape, const Reals& values) {
    return Constant(std::move(shape), {values.data(), values.data() + values.size()});
  });
  module.def("reshape", Reshape);
  module.def("permute", Permute);
  module.def("broadcast", Broadcast);
  module.def("narrow", [](const Value& x, int64_t axis, int64_t begin, int64_t end) {
    return Slice(x, axis, begin, end);
  });
  module.def("take", Take);
  module.def(
      "matmul",
      [](const Value& x, const Value& w, const std::optional<Value>& bias) {
        return MatMul(x, w, {.bias = bias.value_or(Value())});
      },
      nb::arg("x"), nb::arg("w"), nb::arg("bias").none());
  module.def(
      "convolve",
      [](const Value& x, const Value& w, const std::optional<Value>& bias, Fields window,
         int64_t groups, bool transposed) {
        return Convolve(x, w,
                        {.window = LoadWindow({"window", std::move(window)}),
                         .groups = groups,
                         .transposed = transposed,
                         .bias = bias.value_or(Value())});
      },
      nb::arg("x"), nb::arg("w"), nb::arg("bias").none(), nb::arg("window"), nb::arg("groups"),
      nb::arg("transposed"));
  module.def("top_k",
             [](const Value& x, int64_t axis, int64_t k, bool largest, bool sorted, bool stable) {
               const Selection top = TopK(x, axis, k, {largest, sorted, stable});
               return std::pair(top.values, top.indices);
             });
  module.def("built_in", ApplyBuiltIn);
  module.def("op_names", [] {
    std::vector<std::string_view> names;
    for (const CaseKind& kind : AllCaseKinds()) names.push_back(kind.op->name);
    return names;
  });
  module.def("pattern_sizes", [](std::string_view text) {
    std::vector<SizeSpec> sizes;
    ParseTensorPattern(text, sizes);
    std::vector<std::string> names;
    names.reserve(sizes.size());
    for (SizeSpec& size : sizes) names.push_back(std::move(size.name));
    return names;
  });
  module.def("pattern_axes", AxesOf);
  module.def("evaluate", Evaluate);
}

}  // namespace opcert::python
