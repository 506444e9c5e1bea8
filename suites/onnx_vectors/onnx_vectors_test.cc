// Holds the oracles to data that this project did not write. docs/onnx-vectors.md has the counts.
#include <gtest/gtest.h>

#include <cstdlib>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "reference/judge/expectation.h"
#include "suites/onnx_vectors/translate.h"

namespace opcert::onnx_vectors {
namespace {

namespace fs = std::filesystem;
using Tally = std::map<std::string, int>;

// `typed` is the rounding error of expected values that were written out by hand.
void CheckOutput(const TensorSpec& spec, std::span<const double> oracle, const Tolerance& tolerance,
                 const Array& expected, double typed) {
  ASSERT_EQ(spec.shape, expected.shape);
  const double reach =
      std::max(1e-5, 4 * FormatOf(spec.type).Roundoff()) * LargestMagnitude(expected.values);
  for (size_t i = 0; i < oracle.size(); ++i) {
    const double given = expected.values[i];
    const Interval allowed = tolerance.allowed[i];
    // ONNX quantizes in f32, which may round a value just beside a tie the other way.
    const double at_tie = std::min(1.0, allowed.high - allowed.low);
    ASSERT_NEAR(oracle[i], given, (IsFloat(spec.type) ? reach : at_tie) + typed) << "element " << i;
    // ONNX's output is a correct backend's, so the derived rule must admit it.
    ASSERT_GE(given + typed, allowed.low) << "element " << i;
    ASSERT_LE(given - typed, allowed.high) << "element " << i;
  }
}

void CheckLayer(const Layer& layer, double typed) {
  SCOPED_TRACE(layer.line);
  Case test = ParseUnchecked(layer.line);
  test.values = layer.inputs;
  Validate(test);
  const Signature signature = test.Describe();
  ASSERT_EQ(signature.inputs.size(), layer.inputs.size());
  ASSERT_EQ(signature.outputs.size(), layer.expected.size());
  const Inputs inputs = MakeInputs(test, signature);
  const Expectation expectation(Define(test.Definition(), test.params, signature), inputs);
  // NumPy keeps 16-bit intermediates in their own type.
  Declarations declared;
  if (IsFloat(test.params.Type())) declared.accumulator = FormatOf(test.params.Type());
  const std::vector<Tolerance> tolerances = expectation.Allow(declared);
  for (size_t i = 0; i < tolerances.size(); ++i) {
    CheckOutput(signature.outputs[i], expectation.Values()[i], tolerances[i], layer.expected[i],
                typed);
  }
}

// Returns how many cases ran on each op, and how many were left out for each reason.
Tally CheckFolder(const fs::path& folder) {
  Tally tally;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    // These repeat another case's data, with the op spelled out in simpler ones.
    if (name.find("_expanded") != std::string::npos) continue;
    SCOPED_TRACE(name);
    try {
      const std::optional<Node> node = ReadNode(entry.path(), Translatable);
      if (!node) continue;
      // ONNX Runtime and PyTorch do not count it, and neither do we.
      if (name == "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True") {
        throw LeftOut("a mean that counts what hangs over the padding");
      }
      const std::vector<Layer> layers = Translate(*node);
      const bool four_decimals = name == "test_averagepool_2d_ceil_last_window_starts_on_pad";
      for (const Layer& layer : layers) CheckLayer(layer, four_decimals ? 1e-4 : 0);
      ++tally[layers.at(0).line.substr(0, layers[0].line.find(' '))];
    } catch (const LeftOut& reason) {
      ++tally[std::string("left out: ") + reason.what()];
      std::cout << "left out " << name << ": " << reason.what() << "\n";
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
  return tally;
}

TEST(OnnxVectors, Node) {
  const Tally expected = {{"avgpool2d", 14},
                          {"conv2d", 10},
                          {"conv_transpose2d", 8},
                          {"dequantize", 2},
                          {"fully_connected", 14},
                          {"group_norm", 2},
                          {"layer_norm", 19},
                          {"matmul", 3},
                          {"maxpool2d", 16},
                          {"quant_params", 3},
                          {"quantize", 2},
                          {"softmax", 7},
                          {"left out: an output size in place of padding", 1},
                          {"avgpool3d", 1},
                          {"conv_transpose3d", 1},
                          {"lrn", 2},
                          {"maxpool3d", 1},
                          {"resize", 17},
                          {"left out: a graph of several ops", 1},
                          {"left out: a resize that crops, filters or keeps its aspect", 1},
                          {"left out: aligned corners with a scale", 4}};
  EXPECT_EQ(CheckFolder(fs::path(OPCERT_ONNX_TEST_DATA) / "node"), expected);
}

TEST(OnnxVectors, PytorchConverted) {
  const Tally expected = {{"avgpool2d", 4},       {"conv2d", 19},   {"conv_transpose2d", 2},
                          {"fully_connected", 1}, {"matmul", 1},    {"maxpool2d", 5},
                          {"softmax", 4},         {"avgpool3d", 3}, {"conv3d", 7},
                          {"maxpool3d", 3}};
  EXPECT_EQ(CheckFolder(fs::path(OPCERT_ONNX_TEST_DATA) / "pytorch-converted"), expected);
}

TEST(OnnxVectors, Wheel) {
  const char* folder = std::getenv("OPCERT_ONNX_WHEEL_VECTORS");
  if (!folder) GTEST_SKIP() << "ci/checks/onnx-wheel writes these vectors and runs this test";
  const Tally expected = {{"attention", 73},
                          {"avgpool2d", 20},
                          {"conv2d", 9},
                          {"conv_transpose2d", 9},
                          {"dequantize", 2},
                          {"fully_connected", 27},
                          {"group_norm", 5},
                          {"layer_norm", 19},
                          {"matmul", 7},
                          {"maxpool2d", 18},
                          {"quant_params", 4},
                          {"quantize", 2},
                          {"rms_norm", 19},
                          {"softmax", 7},
                          {"left out: a sliding window", 9},
                          {"left out: an element type that the op lacks", 21},
                          {"left out: an empty tensor", 4},
                          {"left out: an output size in place of padding", 1},
                          {"left out: scales along another axis, or in blocks", 2},
                          {"left out: soft-capped scores", 11},
                          {"avgpool3d", 5},
                          {"conv_transpose3d", 1},
                          {"lrn", 3},
                          {"maxpool3d", 4},
                          {"resize", 23},
                          {"left out: a mean that counts what hangs over the padding", 1},
                          {"left out: a resize that crops, filters or keeps its aspect", 12},
                          {"left out: aligned corners with a scale", 4}};
  EXPECT_EQ(CheckFolder(folder), expected);
}

}  // namespace
}  // namespace opcert::onnx_vectors
