// A unit is 32 weights of a row, repacked so that loads are aligned and neighbouring rows adjoin.
//
//   Q4_0, Q4_K  Four words of eight nibbles.
//   Q6_K        Six words of four bytes, whose top two bits make up the last two quads.
//   Q8_0, fp8   Eight words of four bytes. Those of Q8_0 are raised by 128.
#include "kernels/opencl/quantized/arguments.h"
#include "kernels/opencl/shared/numbers.cl"

struct Unit {
  uint words[8];
  float scales[2];  // Of each half.
  float offset;
};

INLINE bool is_fp8(int type) { return type < kTypeQ40; }
INLINE bool has_nibbles(int type) { return type == kTypeQ40 || type == kTypeQ4K; }
INLINE bool has_superblocks(int type) { return type == kTypeQ4K || type == kTypeQ6K; }

// Among `units` to a row.
INLINE int slot_of(int units, int tile, int unit, int lane) {
  return (tile * units + unit) * kTileRows + lane;
}

// Oclgrind cannot run this if it returns the unit.
INLINE void load_unit(global uchar* arena, struct QuantizedArguments a, int tile, int index,
                      int lane, struct Unit* unit) {
  const int type = a.w.type;
  const int slot = slot_of(a.units.value, tile, index, lane);
  const uint4 low = AT(uint4, a.codes, slot);
  uint4 high = 0;
  if (type == kTypeQ6K) {
    high.lo = AT(uint2, a.more_codes, slot);
    high.z = (low.x >> 6 & 0x03030303u) | (low.y >> 4 & 0x0C0C0C0Cu) | (low.z >> 2 & 0x30303030u);
    high.w = (low.w >> 6 & 0x03030303u) | (high.x >> 4 & 0x0C0C0C0Cu) | (high.y >> 2 & 0x30303030u);
  } else if (!has_nibbles(type)) {
    high = AT(uint4, a.more_codes, slot);
  }
  *unit = (struct Unit){{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}, {0, 0}, 0};
  if (is_fp8(type)) {
    const int scale_row = divide(min(tile * kTileRows + lane, a.rows - 1), a.rows_per_scale);
    const int scale_column = a.scales_per_row > 1 ? index / 4 : 0;
    unit->scales[0] = unit->scales[1] =
        AT(float, a.scales, scale_row* a.scales_per_row + scale_column);
  } else if (has_superblocks(type)) {
    const int super_slot = slot_of(a.units.value / 8, tile, index / 8, lane);
    const float2 scales = AT(float2, a.scales, super_slot);
    const float2 factors = convert_float2(AT(char2, a.factors, slot));
    unit->scales[0] = scales.x * factors.x;
    unit->scales[1] = type == kTypeQ6K ? scales.x * factors.y : unit->scales[0];
    unit->offset = -scales.y * factors.y;
  } else {
    unit->scales[0] = unit->scales[1] = load_half(arena, a.factors, slot);
  }
}

// A field of bits becomes a float without a shift or a conversion, which are slow: it is put in the
// fraction of the power of two that makes its lowest bit count 1.
INLINE float4 fields(struct QuantizedArguments a, uint4 bits, uint4 masks, float4 powers,
                     float zero_point) {
  return as_float4((bits & masks) | (as_uint4(powers) + a.zero)) - (powers + zero_point);
}

INLINE float4 weights_of(struct QuantizedArguments a, const struct Unit* unit, int quad) {
  const int type = a.w.type;
  const float scale = unit->scales[quad / 4];
  if (has_nibbles(type)) {
    const float4 codes =
        fields(a, unit->words[quad / 2] >> quad % 2 * 16, (uint4)(0xF, 0xF0, 0xF00, 0xF000),
               (float4)(0x1p23f, 0x1p19f, 0x1p15f, 0x1p11f), type == kTypeQ40 ? 8 : 0);
    return type == kTypeQ40 ? codes * scale : codes * scale + unit->offset;
  }
  const uint word = unit->words[quad];
  if (is_fp8(type)) return from_fp8_word(type, word) * scale;
  const uint mask = type == kTypeQ6K ? 63 : 255;
  return scale * fields(a, (uint4)(word, word, word >> 16, word >> 16),
                        (uint4)(mask, mask << 8, mask, mask << 8),
                        (float4)(0x1p23f, 0x1p15f, 0x1p23f, 0x1p15f), type == kTypeQ6K ? 32 : 128);
}
