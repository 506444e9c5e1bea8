// The parameters of the shaders that map elements to elements, in both C++ and GLSL.
#ifndef OPCERT_KERNELS_VULKAN_SHADERS_MAPS_INTERFACE_H_
#define OPCERT_KERNELS_VULKAN_SHADERS_MAPS_INTERFACE_H_

#ifdef __cplusplus
#include "kernels/vulkan/shaders/interface.h"

namespace opcert::kernels::vulkan {
#endif

// In the order of Elementwise::Function.
const int kMapCast = 0, kMapNeg = 1, kMapAbs = 2, kMapExp = 3, kMapLog = 4, kMapLog1p = 5,
          kMapSqrt = 6, kMapRsqrt = 7, kMapReciprocal = 8, kMapSin = 9, kMapCos = 10, kMapErf = 11,
          kMapFloor = 12, kMapCeil = 13, kMapRound = 14, kMapTrunc = 15, kMapRelu = 16,
          kMapLeakyRelu = 17, kMapGelu = 18, kMapGeluTanh = 19, kMapSilu = 20, kMapSigmoid = 21,
          kMapTanh = 22, kMapSoftplus = 23, kMapHardSwish = 24, kMapAdd = 25, kMapSub = 26,
          kMapMul = 27, kMapDiv = 28, kMapFloorDivide = 29, kMapRemainder = 30, kMapFmod = 31,
          kMapPow = 32, kMapMinimum = 33, kMapMaximum = 34, kMapEqual = 35, kMapNotEqual = 36,
          kMapLess = 37, kMapLessEqual = 38, kMapGreater = 39, kMapGreaterEqual = 40,
          kMapPrelu = 41, kMapSwiglu = 42, kMapGeglu = 43, kMapGegluTanh = 44, kMapWhere = 45,
          kMapClamp = 46;
// No library op has this one: the GELU of a + b.
const int kMapBiasGelu = 47;

const int kMostAxes = 8;

struct MapAxis {
  Divisor size;
  int a, b, c, y;  // Strides.
};

struct MapParams {
  MapAxis axes[kMostAxes];  // The innermost first.
  int function, rank, count;
  int a_type, type, y_type;  // `type` is that of b and c.
  int repeats;               // A bit for each input that stays put along the innermost axis.
  int packs;                 // Whether each four elements of y are a quad.
  float alpha;
};

// x is [batches, heads, tokens, features], with any strides for the first three.
struct RopeParams {
  Divisor items, tokens, head_groups;  // An item is some pairs of a head, or features beyond them.
  int type, position_type, batches, heads, pairs, context;
  int batch_stride, head_stride, token_stride;
  int interleaved, has_factors;
  float gain;
};

// An item is a quad or an element.
struct MoveParams {
  Divisor row, head;  // In items.
  int x_type, y_type, index_type;
  int rows, indexed_rows, scatters, has_scales;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::vulkan
#endif

#endif  // OPCERT_KERNELS_VULKAN_SHADERS_MAPS_INTERFACE_H_
