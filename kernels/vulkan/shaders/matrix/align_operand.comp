#version 450
// Copies each job's x or w into lines of whole octets, in the operands' type, with zeros at their
// ends. Weights are dequantized on the way. One thread for each octet.
#include "operand.glsl"
#include "linear/linear.glsl"

layout(constant_id = 4) const bool kWeights = false;

layout(binding = 1, std430) writeonly buffer Octets { uvec4 y_octets[]; };

void main() {
  const int lines = p.row_tiles, octets = p.column_tiles;
  // Neighbouring threads follow whichever way the tensor is contiguous.
  const bool along_k = (kWeights ? p.w_along_k : p.x_along_k) != 0;
  int index = Group() * kThreads + Thread();
  ivec2 place;
  place.x = Peel(index, along_k ? octets : lines);
  place.y = Peel(index, along_k ? lines : octets);
  const int line = along_k ? place.y : place.x, first = 8 * (along_k ? place.x : place.y);
  if (!TakeJob(index)) return;
  uvec4 octet = uvec4(0);
  // A loop, because a software device compiles each load to a great deal of code.
  [[dont_unroll]] for (int k = first; k < first + 8; k += 4) {
    const vec4 quad = kWeights ? Weights(line, TapAt(k), k) : Inputs(Anchor(line), TapAt(k), k);
    octet = uvec4(octet.zw, NarrowQuad(quad));
  }
  y_octets[(index * lines + line) * octets + first / 8] = octet;
}
