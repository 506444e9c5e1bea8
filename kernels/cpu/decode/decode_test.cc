// Promises that the tolerance rules leave unchecked.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "kernels/cpu/request_kernel.h"
#include "kernels/cpu/stream/tiny_floats.h"

namespace opcert::kernels::cpu {
namespace {

template <class T>
Tensor Over(std::vector<T>& values, const std::vector<int64_t>& shape, Type type = Type::kF32) {
  return {.type = type, .constant = true, .shape = std::move(shape), .data = values.data()};
}

void Compute(Engine& engine, const Request& request) { Prepare(engine, request).run(request); }

// Weight i of a block whose f16 factors are all 1.
int Weight(Type type, const uint8_t* block, int i) {
  if (type == Type::kQ4_0) return (block[2 + i % 16] >> (i / 16 * 4) & 15) - 8;
  if (type == Type::kQ8_0) return static_cast<int8_t>(block[2 + i]);
  const int group = i / 32;
  if (type == Type::kQ4K) {
    const auto factor = [&](int which) {
      const uint8_t own = block[4 + 4 * which + group % 4];
      return group < 4 ? own & 63 : (block[8 + group] >> 4 * which & 15) | own >> 6 << 4;
    };
    return factor(0) * (block[16 + group / 2 * 32 + i % 32] >> (group % 2 * 4) & 15) - factor(1);
  }
  const int low = block[i / 128 * 64 + i % 64] >> (i / 64 % 2 * 4) & 15;
  const int top = block[128 + i / 128 * 32 + i % 32] >> (group % 4 * 2) & 3;
  return static_cast<int8_t>(block[192 + i / 16]) * (low + 16 * top - 32);
}

// The rule for 8-bit activations admits errors of some percent. These activations lose nothing.
TEST(BlockProduct, AddsNoErrorToThatOfItsActivations) {
  constexpr int64_t kRows = 5, kDepth = 512, kFilters = 19;
  std::mt19937 random;
  std::vector<float> x(kRows * kDepth);
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = i < 64 || i % 32 == 7 ? 127 : static_cast<float>(random() % 255) - 127;
  }
  x[3 * kDepth + 300] = -INFINITY;
  for (const std::string& target : IsaNames()) {
    Engine engine(target, 1, false);
    for (const Type type : {Type::kQ4_0, Type::kQ8_0, Type::kQ4K, Type::kQ6K}) {
      const BlockLayout layout = engine.decode.BlocksOf(type).layout;
      const int64_t bytes = layout.Bytes();
      const int64_t row_bytes = kDepth / layout.values * bytes;
      std::vector<uint8_t> w(kFilters * row_bytes);
      // The first filter has the largest codes, which meet the largest activations.
      std::fill_n(w.begin(), row_bytes, type == Type::kQ8_0 ? 0x7F : 0xFF);
      std::generate(w.begin() + row_bytes, w.end(), std::ref(random));
      constexpr uint16_t kOnes[] = {0x3C00, 0x3C00};
      for (int64_t at = 0; at < std::ssize(w); at += bytes) {
        std::memcpy(&w[at + std::max(layout.scale_at, 0)], kOnes, layout.scale_at < 0 ? 4 : 2);
      }
      std::vector<float> y(kRows * kFilters);
      Compute(engine, BlockProduct{Over(x, {kRows, kDepth}), Over(w, {kFilters, row_bytes}, type),
                                   Over(y, {kRows, kFilters})});
      for (int64_t i = 0; i < std::ssize(y); ++i) {
        double sum = 0, size = 0;
        for (int k = 0; k < kDepth; ++k) {
          const uint8_t* block = &w[i % kFilters * row_bytes + k / layout.values * bytes];
          const double term =
              double{x[i / kFilters * kDepth + k]} * Weight(type, block, k % layout.values);
          sum += term;
          if (std::isfinite(term)) size += std::abs(term);
        }
        ASSERT_THAT(y[i], testing::NanSensitiveFloatNear(sum, 1e-7 * size))
            << target << ' ' << engine.decode.BlocksOf(type).name << ' ' << i;
      }
    }
  }
}

TEST(Fp8Product, WidensEveryCode) {
  std::vector<uint8_t> w(256);
  std::iota(w.begin(), w.end(), 0);
  std::vector<float> one = {1}, y(256);
  for (const std::string& target : IsaNames()) {
    Engine engine(target, 1, false);
    for (const auto& [type, format] :
         {std::pair(Type::kE4m3fn, stream::kE4m3fn), std::pair(Type::kE5m2, stream::kE5m2)}) {
      Compute(engine, Fp8Product{.x = Over(one, {1, 1}),
                                 .w = Over(w, {256, 1}, type),
                                 .w_scale = Over(one, {1, 1}),
                                 .y = Over(y, {1, 256})});
      EXPECT_THAT(y, testing::Pointwise(testing::NanSensitiveFloatEq(), format.Values())) << target;
    }
  }
}

TEST(PagedDecode, GivesTheSameBitsOnAnyNumberOfThreads) {
  constexpr int64_t kKeys = 5000, kDepth = 8;
  std::mt19937 random;
  std::vector<float> cache(kKeys * kDepth);
  for (float& value : cache) value = std::normal_distribution<float>()(random);
  std::vector<int32_t> table = {0}, lengths = {kKeys};
  const auto decode = [&](int threads) {
    Engine engine(IsaNames()[0], threads, false);
    std::vector<float> y(2 * kDepth), lse(2);
    Compute(engine, PagedDecode{.q = Over(cache, {1, 2, kDepth}),
                                .k_cache = Over(cache, {1, kKeys, 1, kDepth}),
                                .v_cache = Over(cache, {1, kKeys, 1, kDepth}),
                                .page_table = Over(table, {1, 1}, Type::kS32),
                                .lengths = Over(lengths, {1}, Type::kS32),
                                .y = Over(y, {1, 2, kDepth}),
                                .lse = Over(lse, {1, 2}),
                                .scale = 0.3F});
    return std::pair(y, lse);
  };
  EXPECT_EQ(decode(3), decode(1));
}

}  // namespace
}  // namespace opcert::kernels::cpu
