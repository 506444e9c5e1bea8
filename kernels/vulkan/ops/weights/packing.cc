#include "kernels/vulkan/ops/weights/packing.h"

#include <cstring>

#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/weights/interface.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr int kUnitsPerKBlock = 8;

// One unit of one column.
struct Unit {
  std::array<uint32_t, 8> planes{};
  uint16_t scale = 0;
  uint32_t factor = 0;
};

template <class T>
T Load(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

uint32_t Word(const uint8_t* bytes, int64_t index) { return Load<uint32_t>(bytes + 4 * index); }

// The K types keep a unit in one nibble of 32 bytes.
void TakeNibbles(const uint8_t* bytes, int64_t nibble, Unit& unit) {
  const auto quad = [&](int j) { return Word(bytes, j) >> 4 * nibble & 0x0F0F0F0FU; };
  for (int j = 0; j < 4; ++j) unit.planes[j] = quad(j) | quad(4 + j) << 4;
}

Unit UnitOfQ4(const uint8_t* row, int64_t index) {
  const uint8_t* block = row + 18 * index;
  Unit unit{.scale = Load<uint16_t>(block)};
  for (int j = 0; j < 4; ++j) unit.planes[j] = Word(block + 2, j);
  return unit;
}

// Signed bytes, here and in Q6_K, are raised by 128.
Unit UnitOfQ8(const uint8_t* row, int64_t index) {
  const uint8_t* block = row + 34 * index;
  Unit unit{.scale = Load<uint16_t>(block)};
  for (int j = 0; j < 8; ++j) unit.planes[j] = Word(block + 2, j) ^ 0x80808080U;
  return unit;
}

// Two f16 factors, 12 bytes with a 6-bit scale and minimum for each unit, and the nibbles.
Unit UnitOfQ4K(const uint8_t* row, int64_t index) {
  const uint8_t* block = row + 144 * (index / kUnitsPerKBlock);
  const int64_t at = index % kUnitsPerKBlock;
  const uint8_t* six = block + 4 + at % 4;
  const int scale = at < 4 ? six[0] & 63 : (six[8] & 15) | six[0] >> 6 << 4;
  const int minimum = at < 4 ? six[4] & 63 : six[8] >> 4 | six[4] >> 6 << 4;
  Unit unit{.scale = static_cast<uint16_t>(scale | minimum << 8), .factor = Word(block, 0)};
  TakeNibbles(block + 16 + 32 * (at / 2), at % 2, unit);
  return unit;
}

// 128 bytes of nibbles, 64 of top bits, a signed scale for each 16 values, and an f16 factor.
Unit UnitOfQ6K(const uint8_t* row, int64_t index) {
  const uint8_t* block = row + 210 * (index / kUnitsPerKBlock);
  const int64_t at = index % kUnitsPerKBlock;
  Unit unit{.scale = static_cast<uint16_t>(Load<uint16_t>(block + 192 + 2 * at) ^ 0x8080U),
            .factor = Load<uint16_t>(block + 208)};
  TakeNibbles(block + 64 * (at / 4) + 32 * (at % 2), at % 4 / 2, unit);
  for (int j = 0; j < 8; ++j) {
    const uint32_t tops = Word(block + 128 + 32 * (at / 4), j) >> 2 * (at % 4) & 0x03030303U;
    unit.planes[4 + j / 4] |= tops << 2 * (j % 4);
  }
  return unit;
}

bool IsFinite(const Tensor& fp8) {
  const bool unsigned_zero = fp8.type == Type::kE4m3fnuz || fp8.type == Type::kE5m2fnuz;
  const uint8_t mask = unsigned_zero ? 0xFF : fp8.type == Type::kE5m2 ? 0x7C : 0x7F;
  const uint8_t special = unsigned_zero ? 0x80 : mask;
  return std::none_of(fp8.As<uint8_t>(), fp8.As<uint8_t>() + fp8.bytes,
                      [&](uint8_t code) { return (code & mask) == special; });
}

template <class UnitOf>
PackedWeights Pack(const Tensor& w, int64_t depth, int packing, int planes, UnitOf unit_of) {
  const int64_t units = CeilDiv(depth, kUnitSteps);
  const int64_t plane_size = units * kPanelColumns;
  const int64_t panels = CeilDiv(w.shape[0], kPanelColumns);
  PackedWeights packed{packing, planes};
  packed.codes.resize(Index(panels * planes * plane_size));
  if (packing < kPackedFiniteFp8) packed.scales.resize(panels * plane_size);
  if (packing == kPackedQ4K || packing == kPackedQ6K) {
    packed.factors.resize(panels * plane_size / kUnitsPerKBlock);
  }
  for (int64_t panel = 0; panel < panels; ++panel) {
    const int64_t columns = std::min<int64_t>(kPanelColumns, w.shape[0] - panel * kPanelColumns);
    for (int64_t index = 0; index < units; ++index) {
      for (int64_t column = 0; column < columns; ++column) {
        const Unit unit =
            unit_of(w.As<uint8_t>() + (panel * kPanelColumns + column) * w.shape[1], index);
        const int64_t at = index * kPanelColumns + column;
        for (int plane = 0; plane < planes; ++plane) {
          packed.codes[(panel * planes + plane) * plane_size + at] = unit.planes[plane];
        }
        if (!packed.scales.empty()) packed.scales[panel * plane_size + at] = unit.scale;
        if (packed.factors.empty()) continue;
        packed.factors[(panel * units + index) / kUnitsPerKBlock * kPanelColumns + column] =
            unit.factor;
      }
    }
  }
  return packed;
}

}  // namespace

PackedWeights PackWeights(const Tensor& w, int64_t depth) {
  if (!w.constant) throw Unsupported("weights that are not constant");
  switch (w.type) {
    case Type::kQ4_0:
      return Pack(w, depth, kPackedQ4, 4, UnitOfQ4);
    case Type::kQ8_0:
      return Pack(w, depth, kPackedQ8, 8, UnitOfQ8);
    case Type::kQ4K:
      return Pack(w, depth, kPackedQ4K, 4, UnitOfQ4K);
    case Type::kQ6K:
      return Pack(w, depth, kPackedQ6K, 6, UnitOfQ6K);
    case Type::kE4m3fn:
    case Type::kE5m2:
    case Type::kE4m3fnuz:
    case Type::kE5m2fnuz:
      return Pack(w, depth, IsFinite(w) ? kPackedFiniteFp8 : kPackedFp8, 8,
                  [&](const uint8_t* row, int64_t index) {
                    Unit unit;
                    const int64_t first = index * kUnitSteps;
                    std::memcpy(unit.planes.data(), row + first,
                                std::min<int64_t>(kUnitSteps, depth - first));
                    return unit;
                  });
    default:
      throw Unsupported("GGUF types other than q4_0, q8_0, q4_k and q6_k");
  }
}

}  // namespace opcert::kernels::vulkan
