// Where oneDNN 2 and 3 spell one thing in two ways. Plan holds their difference in quantization.
#pragma once

#include <dnnl.hpp>

namespace opcert::port::onednn {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;

inline constexpr bool kVersion3 = DNNL_VERSION_MAJOR >= 3;

#if DNNL_VERSION_MAJOR >= 3

using Pooling = dnnl::pooling_forward;
using Softmax = dnnl::softmax_forward;

inline Dims DimsOf(const Desc& desc) { return desc.get_dims(); }
inline dnnl::memory::data_type TypeOf(const Desc& desc) { return desc.get_data_type(); }

template <class Primitive, class... Parts>
typename Primitive::primitive_desc Select(const dnnl::engine& engine,
                                          const dnnl::primitive_attr& attributes,
                                          const Parts&... parts) {
  return {engine, parts..., attributes};
}

inline dnnl::layer_normalization_forward::primitive_desc SelectLayerNorm(
    const dnnl::engine& engine, const Desc& rows, float eps, dnnl::normalization_flags flags) {
  return {engine, dnnl::prop_kind::forward_inference, rows, rows, eps, flags};
}

inline void Append(dnnl::post_ops& ops, dnnl::algorithm algorithm, float alpha, float beta) {
  ops.append_eltwise(algorithm, alpha, beta);
}

// Not every rank has a format tag for blocks of four channels.
inline Desc InBlocksOfFour(const Desc& plain, const int64_t* /*strides*/) {
  const Dims dims = DimsOf(plain);
  int64_t pixels = 1;
  for (size_t i = 2; i < dims.size(); ++i) pixels *= dims[i];
  return Desc({dims[0], dims[1], pixels}, TypeOf(plain), dnnl::memory::format_tag::aBc4b)
      .reshape(dims);
}

// Descriptors are opaque here, so any kernel for s8 inputs may.
inline bool HalvesWeights(const dnnl::primitive_desc& primitive) {
  return TypeOf(primitive.src_desc(0)) == dnnl::memory::data_type::s8;
}

#else

using Pooling = dnnl::pooling_v2_forward;
using Softmax = dnnl::softmax_v2_forward;

inline Dims DimsOf(const Desc& desc) { return desc.dims(); }
inline dnnl::memory::data_type TypeOf(const Desc& desc) { return desc.data_type(); }

template <class Primitive, class... Parts>
typename Primitive::primitive_desc Select(const dnnl::engine& engine,
                                          const dnnl::primitive_attr& attributes,
                                          const Parts&... parts) {
  return {typename Primitive::desc(parts...), attributes, engine};
}

inline dnnl::layer_normalization_forward::primitive_desc SelectLayerNorm(
    const dnnl::engine& engine, const Desc& rows, float eps, dnnl::normalization_flags flags) {
  return {{dnnl::prop_kind::forward_inference, rows, eps, flags}, engine};
}

inline void Append(dnnl::post_ops& ops, dnnl::algorithm algorithm, float alpha, float beta) {
  ops.append_eltwise(1, algorithm, alpha, beta);
}

// Not every rank has a format tag for blocks of four channels.
inline Desc InBlocksOfFour(Desc plain, const int64_t* strides) {
  dnnl_blocking_desc_t& blocking = plain.data.format_desc.blocking;
  std::copy_n(strides, plain.data.ndims, blocking.strides);
  blocking.inner_nblks = 1;
  blocking.inner_blks[0] = 4;
  blocking.inner_idxs[0] = 1;
  plain.data.padded_dims[1] = (plain.data.dims[1] + 3) / 4 * 4;
  return plain;
}

inline bool HalvesWeights(const dnnl::primitive_desc& primitive) {
  const dnnl_memory_extra_desc_t extra = primitive.weights_desc(0).data.extra;
  return (extra.flags & dnnl_memory_extra_flag_scale_adjust) && extra.scale_adjust != 1;
}

#endif

}  // namespace opcert::port::onednn
