// Moves rows by an index: out of an embedding table, or into a cache.
#include "kernels/opencl/shared/numbers.cl"
#include "kernels/opencl/tokens/arguments.h"

KERNEL move_rows(global uchar* arena, struct RowArguments given) {
  struct RowArguments a = given;
  FIXED;
  int row = get_global_id(0);
  if (row >= a.count) return;
  const int first = 4 * peel(&row, a.quads);
  const int place = (int)load_index(arena, a.places, row);
  if (!a.gathers && place < 0) return;
  const int4 columns = at_most(first + LANES, a.length - 1);
  float4 value = load4(arena, a.from, (a.gathers ? place : row) * a.length + columns, a.whole);
  if (a.scales.at) value /= GATHER(float, a.scales, divide4(columns, a.head_length));
  const int4 to = (a.gathers ? row : place) * a.length + columns;
  if (a.to.type == kTypeS8) {
    value = fmin(fmax(rint(value), (float4)(-128)), (float4)(127));
    store4(arena, a.to, to, a.length - first, a.whole, value);
  } else {
    store_floats(arena, a.to, to, a.length - first, a.whole, value);
  }
}
