#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

// Weights are repacked in units of 32 neighbours in a row, as [tile of rows][unit][row].
enum { kUnitLength = 32, kRowLanes = 4, kRowsEach = 4, kTileRows = kRowLanes * kRowsEach };
// The most rows of x that meet the weights in one reading.
enum { kMostTokens = 4 };

struct QuantizedArguments {
  struct Ref w, x, y, bias;
  struct Ref codes;       // The first 16 bytes of each unit.
  struct Ref more_codes;  // The other 8 or 16, if it has more.
  struct Ref factors;     // 16 bits for each unit: an f16, or two whole numbers.
  struct Ref scales;      // Two f32 for every eight units of a K type; for fp8, the caller's.
  struct Ref expanded;    // f32 [depth][pitch], for a GEMM.
  struct Divisor units, passes, rows_per_scale;
  int scales_per_row;
  int block_bytes;         // In w.
  int rows, depth, slots;  // Slots are the units of all tiles.
  int tokens, tokens_each;
  int whole;  // Rows of x are whole units.
  int pitch, expanded_depth;
  // Keeps a constant in a register, since a GPU's instruction can hold only one of its own.
  unsigned int zero;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
