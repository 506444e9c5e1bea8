#include "generators/ops/quantization/block_scales.h"

#include "generators/data/patterns.h"

namespace opcert {
namespace {

void VaryBlocks(Random random, Tensor& x) {
  const int64_t run = int64_t{16} << random.Between(0, 4);
  const int64_t runs = (x.shape.back() + run - 1) / run;
  EditRows(x, LastAxis(x), [=](double value, int64_t row, int64_t position) {
    Random own = random.After(3 * (row * runs + position / run));
    if (own.OneIn(10) && row + position / run > 0) return 0.0;
    const double power = Pow2(static_cast<int>(own.Between(-8, 8)));
    return value * power * own.Real(1, 2);
  });
}

void DrawUsualTiles(OpGenerator& generator) {
  generator.draw = [plain = generator.draw](Dice& dice, Budget budget, Params& params) {
    plain(dice, budget, params);
    if (dice.Chance(15) || !dice.Admits("block") || !dice.Admits("block_rows")) return;
    const auto block = dice.Pick<int64_t>({16, 32, 64, 128, 128, 128, 256, 512});
    params.SetInt("block", block);
    params.SetInt("block_rows", dice.Chance(70) ? 1 : block);
  };
}

}  // namespace

void RefineQuantizer(OpGenerator& generator) {
  generator.data_keys.front().words.emplace_back("blocks");
  generator.draw_data = [plain = generator.draw_data](Dice& dice, const Signature& signature,
                                                      Params& params) {
    plain(dice, signature, params);
    if (dice.Admits("data", "blocks") && dice.Chance(35)) params.SetWord("data", "blocks");
  };
  generator.fill = [plain = generator.fill](const Params& params, const Signature& signature,
                                            Inputs& inputs) {
    plain(params, signature, inputs);
    if (params.Word("data") == "blocks") VaryBlocks(StreamOf(params, "blocks"), inputs.tensors[0]);
  };
}

void RefineBlockQuantizer(OpGenerator& generator) {
  RefineQuantizer(generator);
  DrawUsualTiles(generator);
}

void RefineBlockDequantizer(OpGenerator& generator) {
  DrawUsualTiles(generator);
  generator.tensors.push_back({.name = "scale", .role = TensorRole::kScale});
  generator.fill = [plain = generator.fill](const Params& params, const Signature& signature,
                                            Inputs& inputs) {
    plain(params, signature, inputs);
    Random random = StreamOf(params, "scale");
    FillWith(*inputs.Find("scale"), random, [exact = params.Word("data") == "ints"](Random& from) {
      const double power = Pow2(static_cast<int>(from.Between(-8, 1)));
      return exact ? power : power * from.Real(0.5, 1);
    });
  };
}

void RefineNvfp4Quantizer(OpGenerator& generator) {
  RefineQuantizer(generator);
  generator.fill = [plain = generator.fill](const Params& params, const Signature& signature,
                                            Inputs& inputs) {
    plain(params, signature, inputs);
    const Tensor& x = inputs["x"];
    std::vector<double> sample(std::min<int64_t>(ElementCount(x.shape), 4096));
    x.Read(0, sample);
    const double largest = LargestMagnitude(sample);
    double global = largest > 0 ? kE4m3fn.Largest() * kE2m1.Largest() / largest : 1;
    // Calibration saw other data, so scales may saturate or underflow.
    Random random = StreamOf(params, "calibration");
    if (random.OneIn(2)) global *= Pow2(static_cast<int>(random.Between(-8, 2)));
    if (random.OneIn(4)) global = Pow2(Exponent(global));
    FillConstant(*inputs.Find("global_scale"), global);
  };
}

}  // namespace opcert
