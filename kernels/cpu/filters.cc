#include "kernels/cpu/filters.h"

namespace opcert::kernels::cpu {

Extent FilterExtent(const Problem& p) {
  if (p.op != OpKind::kMatmul || p.transpose_w) return ExtentOf(p.w);
  return {p.w.shape[1], p.w.shape[0], 1};
}

const uint8_t* UnsignedFilters(const Problem& p, Layout layout, Workspace& memory) {
  const int64_t count = p.w.Count();
  const auto shift = static_cast<uint8_t>(UnsignedShift(p.w.type));
  const uint8_t* stored = p.w.As<uint8_t>();
  const void* values = stored;
  if (p.w.type != Type::kU8) {
    auto* bytes = memory.Take<uint8_t>(count);
    const bool nibbles = p.w.type != Type::kS8;
    for (int64_t i = 0; i < count; ++i) {
      bytes[i] = (nibbles ? stored[i >> 1] >> (4 * (i & 1)) & 15 : stored[i]) ^ shift;
    }
    values = bytes;
  }
  const Extent extent = FilterExtent(p);
  return static_cast<const uint8_t*>(
      p.op == OpKind::kMatmul && !p.transpose_w
          ? memory.Rearranged(values, 1, {1, extent.batch, extent.channels}, Layout::kNhwc,
                              Layout::kNchw)
          : memory.Rearranged(values, 1, extent, p.w.layout, layout));
}

BlockFactors FactorsOf(const Problem& p, int64_t filter, int64_t block) {
  const int64_t i = (p.w_scale.shape[0] == 1 ? 0 : filter * p.w_scale.Count(1)) + block;
  return {p.w_zero_point.As<int32_t>()[i] + UnsignedShift(p.w.type), p.w_scale.As<float>()[i],
          p.w_offset ? p.w_offset.As<float>()[i] : 0};
}

const float* FloatFilters(const Isa& isa, const Problem& p, Workspace& memory) {
  if (IsFloat(p.w.type)) return static_cast<const float*>(memory.Read(p.w, Layout::kNhwc));
  // Blocks follow the logical order.
  const uint8_t* quantized = UnsignedFilters(p, Layout::kNchw, memory);
  const Extent extent = FilterExtent(p);
  const int64_t length = extent.channels * extent.pixels;
  const int64_t block = p.block ? p.block : length;
  auto* real = memory.Take<float>(p.w.Count());
  for (int64_t filter = 0; filter < extent.batch; ++filter) {
    for (int64_t k = 0; k < length; k += block) {
      const BlockFactors factors = FactorsOf(p, filter, k / block);
      isa.dequantize(quantized + filter * length + k, std::min(block, length - k),
                     {&factors.scale, &factors.zero_point, false, false, factors.offset},
                     real + filter * length + k);
    }
  }
  return static_cast<const float*>(
      memory.Rearranged(real, 4, extent, Layout::kNchw, Layout::kNhwc));
}

const int16_t* CentredFilters(const Isa& isa, const Problem& p, Workspace& memory) {
  const uint8_t* quantized = UnsignedFilters(p, Layout::kNhwc, memory);
  const int64_t length = p.w.Count(1);
  auto* centred = memory.Take<int16_t>(p.w.Count());
  for (int64_t filter = 0; filter < p.w.shape[0]; ++filter) {
    isa.centre(quantized + filter * length, length, false, FactorsOf(p, filter, 0).zero_point,
               centred + filter * length);
  }
  return centred;
}

void OutputStage::Read(const Problem& p, int64_t channels, Workspace& memory) {
  void* bias = bias_.Reserve<int32_t>(channels);
  if (p.bias) {
    std::memcpy(bias, IsFloat(p.bias.type) ? memory.Floats(p.bias) : p.bias.data, 4 * channels);
  } else {
    std::memset(bias, 0, 4 * channels);
  }
  epilogue_ = {.bias = bias, .low = p.clamp_low, .high = p.clamp_high};
  if (IsFloat(p.x.type)) return;
  auto* multipliers = multipliers_.Reserve<float>(channels);
  for (int64_t c = 0; c < channels; ++c) {
    multipliers[c] = *p.x_scale.As<float>() * FactorsOf(p, c, 0).scale / *p.y_scale.As<float>();
  }
  epilogue_.multiplier = multipliers;
  epilogue_.zero_point = *p.y_zero_point.As<int32_t>();
  epilogue_.low -= static_cast<float>(epilogue_.zero_point);
  epilogue_.high -= static_cast<float>(epilogue_.zero_point);
}

}  // namespace opcert::kernels::cpu
