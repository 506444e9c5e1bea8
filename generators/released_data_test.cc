// Stored case lines must give the same inputs for ever. If this test fails, undo the change to the
// pattern and add a new one: never update a digest.
#include <gtest/gtest.h>

#include "generators/case_line.h"
#include "generators/data/random.h"
#include "generators/inputs.h"
#include "reference/layout.h"

namespace opcert {
namespace {

struct Released {
  const char* line;
  size_t patterns;  // How many the op had; new ones are added after them.
  uint64_t digest;
};

constexpr Released kReleased[] = {
    {"conv2d x=2x6x5x4 oc=4 k=3x2 groups=2 act=relu6 seed=1", 16, 0x0A34AD0F20385451},
    {"conv2d type=f16 x=1x5x4x4 oc=9 k=3 sparse=4 layout=nhwc", 16, 0xA166F9424CDAAD31},
    {"conv2d type=u8 wtype=s8 per_channel=1 x=1x3x4x4 oc=3 k=2 xzero=9 wmax=63", 16,
     0x02F6C4C17B6C4229},
    {"conv_transpose2d x=1x4x3x3 oc=2 k=2 special=nan", 16, 0x0A4CD33B16B97ED5},
    {"fully_connected type=bf16 x=2x300 oc=3", 16, 0x5F989E42D5E08ABA},
    {"fully_connected type=u8 x=2x9 oc=3 wzero=7 per_channel=1", 16, 0x771525B61192E8FE},
    {"fully_connected x=2x9 oc=3 wtype=u4 block=4 asym=offset", 16, 0x2D4CB279DA3A8DE3},
    {"matmul x=2x3x5 w=4x5 transpose_w=1 wtype=s8 asym=zero_point", 16, 0xF11EF8EEAC1C601E},
    {"maxpool2d type=s8 x=1x3x4x4 k=2", 11, 0xFFFED1539CD00BE2},
    {"avgpool2d type=f16 x=1x3x4x4 k=2", 11, 0x110C341BC5D3898B},
    {"group_norm x=2x6x5 groups=2", 13, 0xDEF11429DB09D0A3},
    {"layer_norm type=f16 x=3x7 special=subnormal", 13, 0x3B5EE09FC4CE3164},
    {"softmax x=3x7 special=inf", 13, 0xCAA0455F66B707AD},
    {"attention x=2x4x3x5 keys=6 kv_heads=2 mask=add mask_shape=batch", 13, 0xA2A34F65C36D92C1},
    {"quantize x=2x3x5 per_channel=1 yzero=3", 10, 0xDD4FFB8D4D1037C7},
    {"dequantize x=2x3x5 per_channel=1 xzero=3", 10, 0x7D36AFF0320F1362},
    {"quant_params x=17", 11, 0x1D481B019D2D43E6},
};

TEST(ReleasedData, IsUnchanged) {
  for (const Released& released : kReleased) {
    Case test = ParseCase(released.line);
    uint64_t digest = 0;
    for (size_t i = 0; i < released.patterns; ++i) {
      test.params.SetWord("data", test.params.FindKey("data")->words.at(i));
      for (const Tensor& tensor : MakeInputs(test, test.Describe()).tensors) {
        digest = Mix(digest + Hash(Pack(tensor)));
      }
    }
    EXPECT_EQ(digest, released.digest) << released.line;
  }
}

}  // namespace
}  // namespace opcert
