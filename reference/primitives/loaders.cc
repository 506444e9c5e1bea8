#include "reference/primitives/loaders.h"

namespace opcert {

const std::vector<Loader>& AllLoaders() {
  static const std::vector<Loader> kLoaders = [] {
    std::vector<Loader> all;
    for (const std::vector<Loader>& some :
         {AttentionLoaders(),  BinaryLoaders(),     CastLoaders(),
          ChoiceLoaders(),     ConcatLoaders(),     ConvolutionLoaders(),
          DequantizeLoaders(), FiniteOnlyLoaders(), GatherLoaders(),
          GgufLoaders(),       IndicesLoaders(),    MatMulLoaders(),
          NormalizeLoaders(),  OperandLoaders(),    QuantizeLoaders(),
          RangeLoaders(),      ReduceLoaders(),     RemapLoaders(),
          ScanLoaders(),       ScatterLoaders(),    SelectLoaders(),
          SoftmaxLoaders(),    SourceLoaders(),     UnaryLoaders(),
          ViewLoaders(),       PagesLoaders(),      SpanAttentionLoaders(),
          LogSumExpLoaders(),  MomentsLoaders(),    ProdLoaders(),
          MatMulByIdLoaders(), SamplingLoaders(),   SelectInGroupsLoaders(),
          DeltaRuleLoaders(),  RecurrenceLoaders(), ResampleLoaders()}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return kLoaders;
}

}  // namespace opcert
