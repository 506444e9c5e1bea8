#include "generators/ops/products/gguf_data.h"

#include <array>

#include "reference/tensor/encoding.h"
#include "reference/tensor/gguf_layout.h"

namespace opcert {
namespace {

// More than a block takes, so that each has its own part of the stream.
constexpr int64_t kDrawsOfBlock = 64;

class BlockMaker {
 public:
  BlockMaker(std::string_view pattern, const Random& random, ElementType type)
      : layout_(GgufLayoutOf(type)),
        random_(random),
        bytes_(RowOf(type).block_bytes),
        exact_(pattern == "ints"),
        repeats_(pattern == "constant"),
        extreme_(pattern == "extremes"),
        sparse_(pattern == "zero_rows"),
        octaves_(pattern == "wide" ? 12 : 2),
        // Real weights are small enough for scales to be subnormal. Large activations need them
        // too.
        size_(pattern == "small" || pattern == "large" ? 0x1p-6 : 4) {}

  void operator()(int64_t first, std::span<double> part) const {
    std::vector<uint8_t> block(bytes_);
    for (int64_t done = 0; done < std::ssize(part);) {
      Make((first + done) / bytes_, block);
      const int64_t skipped = (first + done) % bytes_;
      const int64_t count = std::min(bytes_ - skipped, std::ssize(part) - done);
      std::copy_n(block.begin() + skipped, count, part.begin() + done);
      done += count;
    }
  }

 private:
  void Make(int64_t index, std::span<uint8_t> block) const {
    Random from = random_.After(repeats_ ? 0 : index * kDrawsOfBlock);
    uint64_t bits = 0;
    for (size_t i = 0; i < block.size(); ++i, bits >>= 8) {
      if (i % 8 == 0) bits = from.Next();
      // The ends of signed and of unsigned fields, of every width.
      constexpr std::array<uint8_t, 4> kEnds = {0x00, 0xFF, 0x80, 0x7F};
      block[i] = extreme_ ? kEnds[bits % kEnds.size()] : static_cast<uint8_t>(bits);
    }
    // A quantizer gives a block of zeros the scale 0.
    const double size = sparse_ && index > 0 && from.OneIn(3) ? 0 : size_;
    const double scale = Factor(size / layout_.scale_reach, from);
    if (layout_.scale_type == ElementType::kE8m0) {
      block[layout_.scale_at] = scale == 0 ? 0 : static_cast<uint8_t>(Exponent(scale) + 127);
    } else {
      PutHalf(scale, block.subspan(layout_.scale_at));
    }
    if (!layout_.minimum_at) return;
    PutHalf(Factor(size / layout_.minimum_reach, from), block.subspan(*layout_.minimum_at));
  }

  double Factor(double largest, Random& from) const {
    if (largest == 0) return 0;
    const double power = Pow2(static_cast<int>(-from.Between(0, exact_ ? 1 : octaves_)));
    const double top = exact_ ? Pow2(Exponent(largest)) : largest * from.Real(0.5, 1);
    return from.WithSign(top * power);
  }

  static void PutHalf(double value, std::span<uint8_t> bytes) {
    const uint32_t bits = Encode(ElementType::kF16, RoundNearest(value, kF16));
    bytes[0] = static_cast<uint8_t>(bits);
    bytes[1] = static_cast<uint8_t>(bits >> 8);
  }

  GgufLayout layout_;
  Random random_;
  int64_t bytes_;
  bool exact_;
  bool repeats_;
  bool extreme_;
  bool sparse_;
  int64_t octaves_;
  double size_;
};

}  // namespace

void FillGgufBlocks(std::string_view pattern, const Random& random, Tensor& tensor) {
  FillParts(tensor, BlockMaker(pattern, random, tensor.type));
}

}  // namespace opcert
