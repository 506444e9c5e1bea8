#include "backends/calibration/library/products/gguf_rows.h"

#include <cmath>

namespace opcert::library {
namespace {

// Appends blocks to a row.
class Reader {
 public:
  Reader(const Run& run, GgufRow& row) : run_(run), row_(row) {}

  void Read(opcert_type type, const double* bytes) {
    bytes_ = bytes;
    switch (type) {
      case OPCERT_Q2_K:
        return Q2K();
      case OPCERT_Q3_K:
        return Q3K();
      case OPCERT_Q4_K:
      case OPCERT_Q5_K:
        return Q45K(type == OPCERT_Q5_K);
      case OPCERT_Q6_K:
        return Q6K();
      default:
        return ShortBlock(type);
    }
  }

 private:
  int Byte(int at) const { return static_cast<int>(bytes_[at]); }
  int SignedByte(int at) const { return (Byte(at) ^ 128) - 128; }
  // Of the 32 in the 16 bytes from `at`.
  int Nibble(int at, int i) const { return i < 16 ? Byte(at + i) & 15 : Byte(at + i - 16) >> 4; }

  float Half(int at) const {
    const float value = opcert_from_f16(static_cast<uint16_t>(Byte(at) | Byte(at + 1) << 8));
    return std::abs(value) < 0x1p-14F && run_.Faulty("subnormal_block_scale_flushed") ? 0 : value;
  }

  // Of 16 values, whose places in the block start at `first`.
  template <class Code>
  void Group(int first, float scale, float minimum, Code code) {
    row_.scales.push_back(scale);
    row_.minimums.push_back(minimum);
    for (int i = first; i < first + 16; ++i) row_.codes.push_back(static_cast<float>(code(i)));
  }
  template <class Code>
  void TwoGroups(float scale, float minimum, Code code) {
    Group(0, scale, minimum, code);
    Group(16, scale, minimum, code);
  }

  void ShortBlock(opcert_type type) {
    static constexpr int kNonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                         1,    13,   25,  38,  53,  69,  89,  113};
    if (type == OPCERT_Q4_0) {
      row_.zero = 8;
      TwoGroups(Half(0), 0, [&](int i) { return Nibble(2, i); });
    } else if (type == OPCERT_Q4_1) {
      TwoGroups(Half(0), Half(2), [&](int i) { return Nibble(4, i); });
    } else if (type == OPCERT_Q5_0) {
      row_.zero = 16;
      TwoGroups(Half(0), 0,
                [&](int i) { return Nibble(6, i) | (Byte(2 + i / 8) >> i % 8 & 1) << 4; });
    } else if (type == OPCERT_Q8_0) {
      TwoGroups(Half(0), 0, [&](int i) { return SignedByte(2 + i); });
    } else if (type == OPCERT_IQ4_NL) {
      TwoGroups(Half(0), 0, [&](int i) { return kNonlinear[Nibble(2, i)]; });
    } else {
      TwoGroups(std::ldexp(1.0F, Byte(0) - 127), 0, [&](int i) {
        return opcert_from_mini(OPCERT_E2M1, static_cast<uint8_t>(Nibble(1, i)));
      });
    }
  }

  // Each half of a block has 32 bytes, and each of those has four values that lie 32 apart.
  int TwoBits(int at, int i) const {
    return Byte(at + i / 128 * 32 + i % 32) >> (i % 128 / 32 * 2) & 3;
  }
  int HighBit(int at, int i) const { return Byte(at + i % 32) >> (i / 32) & 1; }

  void Q2K() {
    for (int group = 0; group < 16; ++group) {
      Group(16 * group, Half(80) * static_cast<float>(Byte(group) & 15),
            -Half(82) * static_cast<float>(Byte(group) >> 4),
            [&](int i) { return TwoBits(16, i); });
    }
  }

  void Q3K() {
    for (int group = 0; group < 16; ++group) {
      const int low = group < 8 ? Byte(96 + group) & 15 : Byte(88 + group) >> 4;
      const int high = Byte(104 + group % 4) >> (group / 4 * 2) & 3;
      Group(16 * group, Half(108) * static_cast<float>((low | high << 4) - 32), 0,
            [&](int i) { return TwoBits(32, i) - (HighBit(0, i) ? 0 : 4); });
    }
  }

  void Q45K(bool five_bits) {
    const bool in_sequence = !five_bits && run_.Faulty("q4_k_upper_scales_in_sequence");
    for (int part = 0; part < 8; ++part) {
      int scale = Byte(4 + part) & 63;
      int minimum = Byte(8 + part) & 63;
      if (part >= 4 && in_sequence) {
        const int both = (Byte(4 + part * 3 / 2) | Byte(5 + part * 3 / 2) << 8) >> (part % 2 * 4);
        scale = both & 63;
        minimum = both >> 6 & 63;
      } else if (part >= 4) {
        scale = (Byte(8 + part) & 15) | Byte(part) >> 6 << 4;
        minimum = Byte(8 + part) >> 4 | Byte(4 + part) >> 6 << 4;
      }
      TwoGroups(
          Half(0) * static_cast<float>(scale), -Half(2) * static_cast<float>(minimum), [&](int i) {
            const int low = Byte((five_bits ? 48 : 16) + part / 2 * 32 + i) >> (part % 2 * 4) & 15;
            return five_bits ? low | HighBit(16, 32 * part + i) << 4 : low;
          });
    }
  }

  void Q6K() {
    for (int group = 0; group < 16; ++group) {
      Group(16 * group, Half(208) * static_cast<float>(SignedByte(192 + group)), 0, [&](int i) {
        const int low = Byte(i / 128 * 64 + i % 64) >> (i % 128 / 64 * 4) & 15;
        return (low | TwoBits(128, i) << 4) - 32;
      });
    }
  }

  const Run& run_;
  GgufRow& row_;
  const double* bytes_ = nullptr;
};

}  // namespace

GgufRow ReadGgufRow(const Run& run, int64_t row) {
  const Array& w = run["w"];
  GgufRow read;
  read.codes.reserve(run.Int("k"));
  Reader reader(run, read);
  for (int64_t at = 0; at < w.Size(1); at += opcert_block_bytes(w.type)) {
    reader.Read(w.type, &w.values[row * w.Size(1) + at]);
  }
  return read;
}

}  // namespace opcert::library
