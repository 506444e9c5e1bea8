// What the host tells the products with packed weights. This file is both C++ and GLSL.
//
// Every format is repacked into one layout. A panel is 16 columns of y, and a unit is 32 steps of
// the sum. An entry is one unit of four columns, and is numbered 4 * unit + quad in its panel.
// - Codes are [panel, plane, entry, column] words. Byte t of plane j < 4 has step 4 * j + t, in its
//   low nibble if codes are short. Step 16 + 4 * j + t is in its high nibble, or in plane 4 + j.
//   Q6_K has the two top bits of those steps in planes 4 and 5, at bit 2 * j of byte t.
// - Scales are [panel, entry, column] halves: an f16, or a K type's two bytes for that unit.
// - A K type's f16 factors are [panel, unit / 8, quad, column] words.
#ifndef OPCERT_KERNELS_VULKAN_SHADERS_WEIGHTS_INTERFACE_H_
#define OPCERT_KERNELS_VULKAN_SHADERS_WEIGHTS_INTERFACE_H_

#ifdef __cplusplus
namespace opcert::kernels::vulkan {
#endif

const int kPanelColumns = 16;
const int kUnitSteps = 32;

const int kPackedQ4 = 0;
const int kPackedQ8 = 1;
const int kPackedQ4K = 2;
const int kPackedQ6K = 3;
const int kPackedFiniteFp8 = 4;
const int kPackedFp8 = 5;

// The tile of packed_tiles.comp.
const int kPackedTileRows = 64;
const int kPackedTileColumns = 128;

// How fp8 weights are scaled.
const int kScaledByTensor = 0;
const int kScaledByRow = 1;
const int kScaledByBlock = 2;

struct PackedParams {
  int type, w_type;
  int rows, columns, depth;
  int panels, planes, units;
  int row_tiles;
  int lanes;  // The threads that share one quad of columns.
  int scaling, has_bias;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::vulkan
#endif

#endif  // OPCERT_KERNELS_VULKAN_SHADERS_WEIGHTS_INTERFACE_H_
