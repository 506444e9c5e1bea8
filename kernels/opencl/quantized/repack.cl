// From ggml's blocks, or rows of fp8, to units.
#include "kernels/opencl/quantized/units.cl"

#define BYTE(offset) ((uint)AT(uchar, a.w, block + (offset)))

// Of weight i in the unit that is `part` of its block.
INLINE uint code_of(global uchar* arena, struct QuantizedArguments a, int block, int part, int i) {
  switch (a.w.type) {
    case kTypeQ40:
      return BYTE(2 + i % 16) >> i / 16 * 4 & 15;
    case kTypeQ80:
      return BYTE(2 + i) ^ 128;
    case kTypeQ4K:
      return BYTE(16 + part / 2 * 32 + i) >> part % 2 * 4 & 15;
    case kTypeQ6K:
      return (BYTE(part / 4 * 64 + part % 2 * 32 + i) >> part % 4 / 2 * 4 & 15) |
             (BYTE(128 + part / 4 * 32 + i) >> part % 4 * 2 & 3) << 4;
    default:
      return part * kUnitLength + i < a.depth ? BYTE(part * kUnitLength + i) : 0;
  }
}

INLINE uint factors_of(global uchar* arena, struct QuantizedArguments a, int block, int part) {
  if (a.w.type == kTypeQ6K) return BYTE(192 + 2 * part) | BYTE(193 + 2 * part) << 8;
  if (a.w.type != kTypeQ4K) return BYTE(0) | BYTE(1) << 8;
  // A scale and a minimum of six bits each. The last four pairs lie in pieces.
  if (part < 4) return (BYTE(4 + part) & 63) | (BYTE(8 + part) & 63) << 8;
  const uint low = BYTE(8 + part);
  return (low & 15) | BYTE(part) >> 6 << 4 | (low >> 4 | BYTE(4 + part) >> 6 << 4) << 8;
}

// One work-item for each unit. The last tile repeats the last row.
KERNEL repack(global uchar* arena, struct QuantizedArguments a) {
  const int type = a.w.type;
  const int slot = get_global_id(0);
  if (slot >= a.slots) return;
  int tile = slot / kTileRows;
  const int index = peel(&tile, a.units);
  const int row = min(tile * kTileRows + slot % kTileRows, a.rows - 1);
  // A row of fp8 counts as one block.
  const int parts = is_fp8(type) ? a.units.value : has_superblocks(type) ? 8 : 1;
  const int block = (row * a.units.value + index) / parts * a.block_bytes;
  const int part = index % parts;

  uint words[8] = {0, 0, 0, 0, 0, 0, 0, 0};
  const int bits = has_nibbles(type) ? 4 : 8;
#pragma unroll 1
  for (int i = 0; i < kUnitLength; ++i) {
    words[i * bits / 32] |= code_of(arena, a, block, part, i) << i * bits % 32;
  }
  if (type == kTypeQ6K) {
    for (int i = 0; i < 6; ++i) words[i] |= (words[6 + i / 3] >> i % 3 * 2 & 0x03030303u) << 6;
    AT(uint2, a.more_codes, slot) = (uint2)(words[4], words[5]);
  } else if (!has_nibbles(type)) {
    AT(uint4, a.more_codes, slot) = (uint4)(words[4], words[5], words[6], words[7]);
  }
  AT(uint4, a.codes, slot) = (uint4)(words[0], words[1], words[2], words[3]);
  if (!is_fp8(type)) AT(ushort, a.factors, slot) = factors_of(arena, a, block, part);
  if (has_superblocks(type) && part == 0) {
    const int at = (block + (type == kTypeQ6K ? 208 : 0)) / 2;
    AT(float2, a.scales, slot_of(a.units.value / 8, tile, index / 8, slot % kTileRows)) =
        (float2)(load_half(arena, a.w, at), type == kTypeQ4K ? load_half(arena, a.w, at + 1) : 0);
  }
}
