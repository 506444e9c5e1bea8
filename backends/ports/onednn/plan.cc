#include "backends/ports/onednn/plan.h"

namespace opcert::port::onednn {

dnnl::memory::data_type TypeOf(const opcert_tensor& tensor) {
  using enum dnnl::memory::data_type;
  constexpr std::array kTypes = {f32, f16, bf16, u8, s8, s32};
  Support(tensor.type < std::ssize(kTypes), "oneDNN 2 has no 4-bit types");
  return kTypes[tensor.type];
}

Desc Describe(const opcert_tensor& tensor) {
  const Dims dims(tensor.shape, tensor.shape + tensor.rank);
  if (tensor.layout != OPCERT_NC4HW4) {
    return {dims, TypeOf(tensor), Dims(tensor.strides, tensor.strides + tensor.rank)};
  }
  // Not every rank has a format tag for blocks of four.
  Desc desc = RowMajor(tensor, dims);
  dnnl_blocking_desc_t& blocking = desc.data.format_desc.blocking;
  std::copy_n(tensor.strides, tensor.rank, blocking.strides);
  blocking.inner_nblks = 1;
  blocking.inner_blks[0] = 4;
  blocking.inner_idxs[0] = 1;
  desc.data.padded_dims[1] = (dims[1] + 3) / 4 * 4;
  return desc;
}

Desc RowMajor(const opcert_tensor& tensor, const Dims& dims) {
  return {dims, TypeOf(tensor), Dims()};
}

Desc AnyFormat(const Desc& desc) {
  return {desc.dims(), desc.data_type(), dnnl::memory::format_tag::any};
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
  const dnnl::reorder reorder(from, to);
  if (tensor.constant) {
    reorder.execute(device_.stream, from, to);
    device_.stream.wait();
  } else {
    steps_.emplace_back(reorder, Arguments{{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  }
  return to;
}

void Plan::Compute(const Call& call, const dnnl::primitive_desc_base& primitive,
                   Arguments arguments, const Desc& given) {
  call.Declare("implementation", primitive.impl_info_str());
  const dnnl::memory y = Bind(call.Y(), given);
  const bool direct = primitive.dst_desc(0) == given;
  const dnnl::memory result = direct ? y : dnnl::memory(primitive.dst_desc(0), Engine());
  arguments[DNNL_ARG_DST] = result;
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
