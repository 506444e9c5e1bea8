#include "reference/tensor/gguf_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/input_error.h"
#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

int Byte(GgufBlock block, int at) { return static_cast<int>(block[at]); }
int Signed(int byte) { return byte < 128 ? byte : byte - 256; }

double Half(GgufBlock block, int at) {
  return Decode(ElementType::kF16, Byte(block, at) | Byte(block, at + 1) << 8);
}

double SignedCode(int code) { return Signed(code); }

double NonlinearCode(int code) {
  constexpr std::array<double, 16> kValues = {-127, -104, -83, -65, -49, -35, -22, -10,
                                              1,    13,   25,  38,  53,  69,  89,  113};
  return kValues[code];
}

// ggml doubles these, to have whole numbers, and halves the scale.
double DoubledE2m1(int code) {
  constexpr std::array<double, 8> kValues = {0, 1, 2, 3, 4, 6, 8, 12};
  return code < 8 ? kValues[code] : -kValues[code - 8];
}

int Q2Scale(GgufBlock block, int group) { return Byte(block, group) % 16; }
int Q2Minimum(GgufBlock block, int group) { return -(Byte(block, group) / 16); }

int Q3Scale(GgufBlock block, int group) {
  return BitPlane{96, 4, 8}.Read(block, group) + 16 * BitPlane{104, 2, 4}.Read(block, group) - 32;
}

// The first four numbers are the low bits of four bytes. The rest have their top bits there, and
// their nibbles in the bytes 12 to 15.
int SixBits(GgufBlock block, int at, int nibbles, int group) {
  const int shared = Byte(block, at + group % 4);
  if (group < 4) return shared % 64;
  return shared / 64 * 16 + BitPlane{12, 4, 4}.Read(block, nibbles + group % 4);
}
int Q4Scale(GgufBlock block, int group) { return SixBits(block, 4, 0, group); }
int Q4Minimum(GgufBlock block, int group) { return -SixBits(block, 8, 4, group); }

int Q6Scale(GgufBlock block, int group) { return Signed(Byte(block, 192 + group)); }

using enum ElementType;

constexpr GgufLayout kLayouts[] = {
    {.type = kQ4_0, .low = {2, 4, 16}, .zero_point = 8, .scale_reach = 8},
    {.type = kQ4_1, .minimum_at = 2, .low = {4, 4, 16}, .scale_reach = 15},
    {.type = kQ5_0, .low = {6, 4, 16}, .high = {2, 1, 1}, .zero_point = 16, .scale_reach = 16},
    {.type = kQ8_0, .low = {2, 8, 1}, .codebook = SignedCode, .scale_reach = 128},
    {.type = kIq4Nl, .low = {2, 4, 16}, .codebook = NonlinearCode, .scale_reach = 127},
    {.type = kMxfp4,
     .scale_type = ElementType::kE8m0,
     .low = {1, 4, 16},
     .codebook = DoubledE2m1,
     .scale_reach = 6},
    {.type = kQ2K,
     .group_values = 16,
     .scale_at = 80,
     .minimum_at = 82,
     .low = {16, 2, 32},
     .group_scale = Q2Scale,
     .group_minimum = Q2Minimum,
     .scale_reach = 15 * 3,
     .minimum_reach = 15},
    {.type = kQ3K,
     .group_values = 16,
     .scale_at = 108,
     .low = {32, 2, 32},
     .high = {0, 1, 32},
     .zero_point = 4,
     .group_scale = Q3Scale,
     .scale_reach = 32 * 4},
    {.type = kQ4K,
     .minimum_at = 2,
     .low = {16, 4, 32},
     .group_scale = Q4Scale,
     .group_minimum = Q4Minimum,
     .scale_reach = 63 * 15,
     .minimum_reach = 63},
    {.type = kQ5K,
     .minimum_at = 2,
     .low = {48, 4, 32},
     .high = {16, 1, 32},
     .group_scale = Q4Scale,
     .group_minimum = Q4Minimum,
     .scale_reach = 63 * 31,
     .minimum_reach = 63},
    {.type = kQ6K,
     .group_values = 16,
     .scale_at = 208,
     .low = {0, 4, 64},
     .high = {128, 2, 32},
     .zero_point = 32,
     .group_scale = Q6Scale,
     .scale_reach = 128 * 32},
};

// Adds `weight` times each number of the plane, in the order that they lie in.
void AddPlane(const BitPlane& plane, GgufBlock block, int weight, std::span<double> sums) {
  const int mask = (1 << plane.width) - 1;
  size_t next = 0;
  for (int first = plane.at; plane.width > 0 && next < sums.size(); first += plane.run) {
    for (int shift = 0; shift < 8; shift += plane.width) {
      for (int i = 0; i < plane.run; ++i)
        sums[next++] += weight * (Byte(block, first + i) >> shift & mask);
    }
  }
}

}  // namespace

int BitPlane::Read(GgufBlock block, int index) const {
  const int in_byte = 8 / width;
  const int byte = Byte(block, at + index / run / in_byte * run + index % run);
  return byte >> (index / run % in_byte * width) & ((1 << width) - 1);
}

void GgufLayout::ReadCodes(GgufBlock block, std::span<double> codes) const {
  std::ranges::fill(codes, 0);
  AddPlane(low, block, 1, codes);
  AddPlane(high, block, 1 << low.width, codes);
  if (!codebook) return;
  for (double& code : codes) code = codebook(static_cast<int>(code));
}

double GgufLayout::Scale(GgufBlock block, int group) const {
  // ggml gives the byte 255 no meaning of its own.
  if (scale_type == ElementType::kE8m0) return Pow2(Byte(block, scale_at) - 128);
  return Half(block, scale_at) * (group_scale ? group_scale(block, group) : 1);
}

double GgufLayout::Minimum(GgufBlock block, int group) const {
  if (!minimum_at) return 0;
  return Half(block, *minimum_at) * (group_minimum ? group_minimum(block, group) : 1);
}

const GgufLayout& GgufLayoutOf(ElementType type) {
  const GgufLayout* layout = std::ranges::find(kLayouts, type, &GgufLayout::type);
  if (layout != std::end(kLayouts)) return *layout;
  throw InputError(fmt::format("{} is not a type of GGUF blocks", Name(type)));
}

}  // namespace opcert
