// Every primitive that a stored program may name.
#pragma once

#include <vector>

#include "reference/program/record.h"

namespace opcert {

// One for each file of primitives.
std::vector<Loader> AttentionLoaders();
std::vector<Loader> BinaryLoaders();
std::vector<Loader> CastLoaders();
std::vector<Loader> ChoiceLoaders();
std::vector<Loader> ConcatLoaders();
std::vector<Loader> ConvolutionLoaders();
std::vector<Loader> DeltaRuleLoaders();
std::vector<Loader> DequantizeLoaders();
std::vector<Loader> FiniteOnlyLoaders();
std::vector<Loader> GatherLoaders();
std::vector<Loader> GgufLoaders();
std::vector<Loader> IndicesLoaders();
std::vector<Loader> LogSumExpLoaders();
std::vector<Loader> MatMulLoaders();
std::vector<Loader> MatMulByIdLoaders();
std::vector<Loader> MomentsLoaders();
std::vector<Loader> NormalizeLoaders();
std::vector<Loader> OperandLoaders();
std::vector<Loader> ProdLoaders();
std::vector<Loader> PagesLoaders();
std::vector<Loader> QuantizeLoaders();
std::vector<Loader> RangeLoaders();
std::vector<Loader> RecurrenceLoaders();
std::vector<Loader> ReduceLoaders();
std::vector<Loader> RemapLoaders();
std::vector<Loader> ResampleLoaders();
std::vector<Loader> SamplingLoaders();
std::vector<Loader> ScanLoaders();
std::vector<Loader> ScatterLoaders();
std::vector<Loader> SelectLoaders();
std::vector<Loader> SelectInGroupsLoaders();
std::vector<Loader> SoftmaxLoaders();
std::vector<Loader> SourceLoaders();
std::vector<Loader> SpanAttentionLoaders();
std::vector<Loader> UnaryLoaders();
std::vector<Loader> ViewLoaders();

const std::vector<Loader>& AllLoaders();

}  // namespace opcert
