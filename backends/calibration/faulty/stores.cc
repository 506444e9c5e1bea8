// A truncating 16-bit store in each op that rounds. Every element stays within a step of the right
// one, and beside a declared rounding it stays within its interval: only the bias shows.
#include "backends/calibration/faulty/faults.h"
#include "backends/calibration/gpu.h"

namespace opcert::calibration {
namespace {

Variant Truncating(
    const char* name, OpKind op, const Change& arithmetic = [](Job&) {}, Declared declared = {}) {
  return {.name = name,
          .about = declared.empty() ? "16-bit results are truncated"
                                    : "16-bit results are truncated, beside declared roundings",
          .ops = {op},
          .when = {Narrow16()},
          .change = OPCERT_DO(arithmetic(j), j.method.truncating_store = true),
          .run_declarations = std::move(declared)};
}

Variant BesideNormalized(const char* name, OpKind op) {
  return Truncating(name, op, NarrowNormalized, {{"intermediates.normalized", kOwnType}});
}

Variant BesideStatistics(const char* name, OpKind op) {
  return Truncating(name, op, NarrowStatistics, {{"intermediates.statistics", kOwnType}});
}

}  // namespace

Variants TruncationFaults() {
  return {
      Truncating("truncating_conv2d", kConv2d),
      Truncating("truncating_conv_transpose2d", kConvTranspose2d),
      Truncating("truncating_matmul", kMatmul),
      Truncating("truncating_avgpool2d", kAvgPool2d),
      Truncating("truncating_group_norm", kGroupNorm),
      Truncating("truncating_layer_norm", kLayerNorm),
      Truncating("truncating_rms_norm", kRmsNorm),
      Truncating("truncating_softmax", kSoftmax),
      Truncating("truncating_attention", kAttention),
      BesideNormalized("truncating_normalized_group_norm", kGroupNorm),
      BesideNormalized("truncating_normalized_layer_norm", kLayerNorm),
      BesideNormalized("truncating_normalized_rms_norm", kRmsNorm),
      BesideStatistics("truncating_statistics_group_norm", kGroupNorm),
      BesideStatistics("truncating_statistics_layer_norm", kLayerNorm),
      BesideStatistics("truncating_statistics_rms_norm", kRmsNorm),
      Truncating("truncating_flash_attention", kAttention, UseFlashAttention,
                 FlashAttentionArithmetic()),
  };
}

}  // namespace opcert::calibration
