// The parameters of the shaders that work along runs, in both C++ and GLSL. A run is the elements
// that share a statistic, such as one line along an axis.
#ifndef OPCERT_KERNELS_VULKAN_SHADERS_RUNS_INTERFACE_H_
#define OPCERT_KERNELS_VULKAN_SHADERS_RUNS_INTERFACE_H_

#ifdef __cplusplus
#include "kernels/vulkan/shaders/interface.h"

namespace opcert::kernels::vulkan {
#endif

// The statistics, which summary.glsl describes.
const int kMoments = 0;
const int kSquares = 1;
const int kExponentials = 2;
const int kRange = 3;
const int kTotal = 4;
const int kProduct = 5;
const int kExtreme = 6;
const int kPosition = 7;

// What an op makes of its statistic.
const int kOneForEachRun = 0;
const int kNormalizedElements = 1;
const int kLogarithmicElements = 2;

const int kWholeRun = 0;
const int kSummarizeChunks = 1;
const int kApplySummary = 2;

const int kSummariesPerLane = 4;
const int kIntegersPerLane = 16;

// `lanes` threads share a chunk of a run. They lie `columns` threads apart, and those between them
// take the next runs. Both are powers of two.
struct Placement {
  Divisor runs;
  int chunks, lanes, columns;
  int size;  // Of a run.
};

// A run is some channels, each with all its pixels. An image has `groups` runs.
struct RunParams {
  Placement place;
  Divisor groups, fast;  // `fast` counts the channels if they come first, and else the pixels.
  int type, y_type, stage, result, merges;
  int channels, channels_first;
  int image_stride, channel_stride, lane_bits, pixel_stride;
  int has_gamma, has_beta, has_residual;
  int statistic, seeks_least, last_of_ties;
  float divisor, eps, least_square, lowest;
};

struct ScanParams {
  Placement place;
  Divisor inner;
  int type, stage, tiles, exclusive, reverse;
};

const int kListsPerMerge = 16;

// Each run has `lists` sorted lists. One holds the best `kept` of `span` elements.
struct TopParams {
  Divisor inner, lists, kept;
  int type, index_type, runs, size, span, largest;
  int merged_lists, merged_kept;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::vulkan
#endif

#endif  // OPCERT_KERNELS_VULKAN_SHADERS_RUNS_INTERFACE_H_
