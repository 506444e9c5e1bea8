#include "backends/ports/onednn/plan.h"

namespace opcert::port::onednn {

dnnl::memory::data_type TypeOf(const opcert_tensor& tensor) {
  using enum dnnl::memory::data_type;
  constexpr std::array kTypes = {f32, f16, bf16, u8, s8, s32};
  Support(tensor.type < std::ssize(kTypes), "the port has no 4-bit types");
  return kTypes[tensor.type];
}

Desc Describe(const opcert_tensor& tensor) {
  const Dims dims(tensor.shape, tensor.shape + tensor.rank);
  if (tensor.layout != OPCERT_NC4HW4) {
    return {dims, TypeOf(tensor), Dims(tensor.strides, tensor.strides + tensor.rank)};
  }
  return InBlocksOfFour(RowMajor(tensor, dims), tensor.strides);
}

Desc RowMajor(const opcert_tensor& tensor, const Dims& dims) {
  return {dims, TypeOf(tensor), Dims()};
}

Desc AnyFormat(const Desc& desc) {
  return {DimsOf(desc), TypeOf(desc), dnnl::memory::format_tag::any};
}

Desc BiasFormat(const Desc& given) {
  if (!kVersion3 || !given || TypeOf(given) != dnnl::memory::data_type::s32) return given;
  return {DimsOf(given), dnnl::memory::data_type::f32, Dims()};
}

Dims Pair(const Call& call, const char* name, int64_t shift) {
  return {call.Int(name, 0) + shift, call.Int(name, 1) + shift};
}

dnnl::memory Plan::Bind(const opcert_tensor& tensor, const Desc& given) {
  dnnl::memory memory(given, Engine(), tensor.constant ? tensor.data : DNNL_MEMORY_NONE);
  if (!tensor.constant) bindings_.emplace_back(tensor.name, memory);
  return memory;
}

dnnl::memory Plan::Input(const opcert_tensor& tensor, const Desc& given, const Desc& wanted) {
  dnnl::memory from = Bind(tensor, given);
  if (given == wanted) return from;
  dnnl::memory to(wanted, Engine());
  Reorder(tensor, {from, to}, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  return to;
}

void Plan::Reorder(const opcert_tensor& tensor, const dnnl::reorder& reorder, Arguments arguments) {
  if (tensor.constant) {
    reorder.execute(device_.stream, arguments);
    device_.stream.wait();
  } else {
    steps_.emplace_back(reorder, std::move(arguments));
  }
}

#if DNNL_VERSION_MAJOR >= 3

template <class T>
dnnl::memory Plan::Constant(dnnl::memory::data_type type, const std::vector<T>& values) const {
  dnnl::memory memory({{std::ssize(values)}, type, dnnl::memory::format_tag::a}, Engine());
  std::copy(values.begin(), values.end(), static_cast<T*>(memory.get_data_handle()));
  return memory;
}

void Plan::Scale(dnnl::primitive_attr& attributes, int argument, int axes,
                 const std::vector<float>& scales) {
  attributes.set_scales_mask(argument, scales.size() > 1 ? axes : 0);
  quantization_[DNNL_ARG_ATTR_SCALES | argument] = Constant(dnnl::memory::data_type::f32, scales);
}

void Plan::Shift(dnnl::primitive_attr& attributes, int argument, int32_t zero_point) {
  if (zero_point == 0) return;
  attributes.set_zero_points_mask(argument, 0);
  quantization_[DNNL_ARG_ATTR_ZERO_POINTS | argument] =
      Constant(dnnl::memory::data_type::s32, std::vector{zero_point});
}

dnnl::memory Plan::Bias(const opcert_tensor& tensor, const Desc& given) {
  dnnl::memory from = Bind(tensor, given);
  if (tensor.type != OPCERT_S32) return from;
  dnnl::memory to(BiasFormat(given), Engine());
  const dnnl::memory& scales = quantization_.at(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS);
  const bool per_channel = DimsOf(scales.get_desc())[0] > 1;
  dnnl::primitive_attr attributes;
  attributes.set_scales_mask(DNNL_ARG_FROM, per_channel ? 1 << (given.get_ndims() - 1) : 0);
  Reorder(
      tensor, {from, to, attributes},
      {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}, {DNNL_ARG_ATTR_SCALES | DNNL_ARG_FROM, scales}});
  return to;
}

#else

void Plan::Scale(dnnl::primitive_attr& attributes, int /*argument*/, int /*axes*/,
                 const std::vector<float>& scales) {
  attributes.set_output_scales(scales.size() > 1 ? 1 << 1 : 0, scales);
}

void Plan::Shift(dnnl::primitive_attr& attributes, int argument, int32_t zero_point) {
  if (zero_point != 0) attributes.set_zero_points(argument, 0, {zero_point});
}

dnnl::memory Plan::Bias(const opcert_tensor& tensor, const Desc& given) {
  return Bind(tensor, given);
}

#endif

void Plan::Compute(const Call& call, const dnnl::primitive_desc_base& primitive,
                   Arguments arguments, const Desc& given) {
  call.Declare("implementation", primitive.impl_info_str());
  const dnnl::memory y = Bind(call.Y(), given);
  const bool direct = primitive.dst_desc(0) == given;
  const dnnl::memory result = direct ? y : dnnl::memory(primitive.dst_desc(0), Engine());
  arguments[DNNL_ARG_DST] = result;
  arguments.merge(quantization_);
  steps_.emplace_back(dnnl::primitive(primitive.get()), std::move(arguments));
  if (direct) return;
  steps_.emplace_back(dnnl::reorder(result, y),
                      Arguments{{DNNL_ARG_FROM, result}, {DNNL_ARG_TO, y}});
}

void Plan::Check(const opcert_tensor& tensor,
                 const std::function<void(const opcert_tensor&)>& check) {
  if (tensor.constant) {
    check(tensor);
  } else {
    checks_.emplace_back(tensor.name, check);
  }
}

void Plan::Run(const Call& call) {
  for (const auto& [name, check] : checks_) check(call[name.c_str()]);
  for (const auto& [name, memory] : bindings_) {
    memory.set_data_handle(name == "y" ? call.Y().data : call[name.c_str()].data);
  }
  for (const auto& [primitive, arguments] : steps_) primitive.execute(device_.stream, arguments);
  device_.stream.wait();
}

}  // namespace opcert::port::onednn
