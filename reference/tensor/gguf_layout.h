// Where the fields of a GGUF block lie. A value is
//
//     scale * group scale * (code - zero_point) + minimum * group minimum
//
// with one scale and minimum for the block, and whole numbers for each group of values in it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "reference/tensor/element_type.h"

namespace opcert {

// The bytes of one block, as a tensor holds them.
using GgufBlock = std::span<const double>;

// Numbers of `width` bits from the byte `at` on. `run` neighbours take the lowest bits of as many
// bytes, the next `run` the bits above those, and so on until the bytes are full.
struct BitPlane {
  int Read(GgufBlock block, int index) const;

  int at = 0;
  int width = 0;  // 0 if there is no such plane.
  int run = 1;
};

struct GgufLayout {
  // Writes those of a whole block, after the codebook if there is one.
  void ReadCodes(GgufBlock block, std::span<double> codes) const;
  // Both with the group's factor.
  double Scale(GgufBlock block, int group) const;
  double Minimum(GgufBlock block, int group) const;

  ElementType type;
  int group_values = 32;
  int scale_at = 0;
  ElementType scale_type = ElementType::kF16;
  std::optional<int> minimum_at = {};  // An f16.
  BitPlane low;
  BitPlane high = {};
  int zero_point = 0;
  double (*codebook)(int code) = nullptr;
  int (*group_scale)(GgufBlock block, int group) = nullptr;
  int (*group_minimum)(GgufBlock block, int group) = nullptr;
  // The most that the scale, and the minimum, are multiplied by.
  double scale_reach;
  double minimum_reach = 1;
};

// Throws InputError unless the type is one of blocks.
const GgufLayout& GgufLayoutOf(ElementType type);

}  // namespace opcert
