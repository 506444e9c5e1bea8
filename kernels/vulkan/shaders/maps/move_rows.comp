#version 450
// Gathers the rows that indices name, for an embedding, or scatters rows there, into a cache of
// another type. A thread moves a quad, or one element in a scalar pipeline.
#include "common.glsl"
#include "elements.glsl"
#include "maps/interface.h"
#include "numbers/functions.glsl"

layout(constant_id = 2) const bool kVector = false;

PARAMS(MoveParams)
OUTPUT(1, Y)
ELEMENTS(2, X)
ELEMENTS(3, Indices)
TABLE(4, float, scales)

uvec4 Converted(uvec4 bits, int item) {
  vec4 value = DecodeFloats(bits, p.x_type);
  Peel(item, p.head);
  if (p.has_scales != 0) value = Divide(value, vec4(READ(scales, item)));
  if (p.y_type == kS8) value = roundEven(Activate(value, -128.0, 127.0));
  return EncodeAny(value, p.y_type);
}

void main() {
  int row = Group() * kThreads + Thread();
  const int item = Peel(row, p.row);
  if (row >= p.rows) return;
  const Long index = IndicesLong(row, p.index_type);
  // Padding has the slot -1.
  if (index.y != 0u || index.x >= uint(p.indexed_rows)) return;
  const ivec2 rows = p.scatters != 0 ? ivec2(row, index.x) : ivec2(index.x, row);
  const ivec2 at = (rows * p.row.size + item) * (kVector ? 4 : 1);
  uvec4 bits = kVector ? XQuadBits(at.x, p.x_type) : uvec4(XBits(at.x, p.x_type));
  if (p.x_type != p.y_type || p.has_scales != 0) bits = Converted(bits, item);
  if (kVector) {
    YPutQuadBits(at.y, p.y_type, bits);
  } else {
    YPutBits(at.y, p.y_type, bits.x);
  }
}
