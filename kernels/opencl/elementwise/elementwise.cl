// The one skeleton of all elementwise ops. It walks y's rows in quads, and each input by its
// strides.
#include "kernels/opencl/elementwise/functions.cl"

#define QUADS_EACH (IS_FIXED ? kStreamedQuads : 1)

struct Place {
  int coordinates[kMostAxes];
  int count;  // Of elements, to the end of the row.
};

INLINE struct Place locate(struct ElementwiseArguments a, int quad) {
  struct Place place;
#pragma unroll
  for (int axis = 0; axis < kMostAxes; ++axis) {
    place.coordinates[axis] = axis < a.axes - 1 ? peel(&quad, a.sizes[axis])
                              : axis < a.axes   ? quad
                                                : 0;
  }
  place.coordinates[0] *= 4;
  place.count = a.row_length - place.coordinates[0];
  return place;
}

// Lanes past the end of the row repeat its last element.
INLINE int4 offsets(struct Operand operand, struct Place place) {
  int at = 0;
#pragma unroll
  for (int axis = 1; axis < kMostAxes; ++axis)
    at += place.coordinates[axis] * operand.strides[axis];
  if (operand.whole) return at + place.coordinates[0];
  return at + (place.coordinates[0] + at_most(LANES, place.count - 1)) * operand.strides[0];
}

INLINE number4 fetch(global uchar* arena, struct Operand operand, struct Place place) {
  return load_numbers(arena, operand.data, offsets(operand, place), operand.whole);
}

// All loads come first, so that they are in flight together.
KERNEL elementwise(global uchar* arena, struct ElementwiseArguments given) {
  struct ElementwiseArguments a = given;
  FIXED;
  const int first = get_group_id(0) * kGroupSize * QUADS_EACH + get_local_id(0);
  if (first >= a.quads) return;
  number4 x[QUADS_EACH][kMostInputs];
  UNROLLED for (int i = 0; i < QUADS_EACH; ++i) {
    const struct Place place = locate(a, min(first + i * kGroupSize, a.quads - 1));
    x[i][0] = fetch(arena, a.inputs[0], place);
    x[i][1] = a.input_count > 1 ? fetch(arena, a.inputs[1], place) : (number4)(0);
    x[i][2] = a.input_count > 2 ? fetch(arena, a.inputs[2], place) : (number4)(0);
  }
  UNROLLED for (int i = 0; i < QUADS_EACH; ++i) {
    x[i][0] = apply(a.function, x[i][0], x[i][1], x[i][2], a.alpha);
  }
  UNROLLED for (int i = 0; i < QUADS_EACH; ++i) {
    const int quad = first + i * kGroupSize;
    const struct Place place = locate(a, min(quad, a.quads - 1));
    if (quad < a.quads) {
      store_numbers(arena, a.y.data, offsets(a.y, place), place.count, a.y.whole, x[i][0]);
    }
  }
}

KERNEL pack_nibbles(global uchar* arena, struct NibbleArguments a) {
  const int at = get_global_id(0);
  if (2 * at >= a.count) return;
  const int high = 2 * at + 1 < a.count ? AT(uchar, a.bytes, 2 * at + 1) & 15 : 0;
  AT(uchar, a.y, at) = (AT(uchar, a.bytes, 2 * at) & 15) | high << 4;
}
