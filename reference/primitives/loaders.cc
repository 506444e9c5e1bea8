#include "reference/primitives/loaders.h"

// Each file of primitives defines NAMELoaders().
#define OPCERT_PRIMITIVE_FILES(EACH) \
  EACH(Attention)                    \
  EACH(Binary)                       \
  EACH(Cast)                         \
  EACH(Choice)                       \
  EACH(Concat)                       \
  EACH(Convolution)                  \
  EACH(DeltaRule)                    \
  EACH(Dequantize)                   \
  EACH(FiniteOnly)                   \
  EACH(Gather)                       \
  EACH(Gguf)                         \
  EACH(Indices)                      \
  EACH(LogSumExp)                    \
  EACH(MatMul)                       \
  EACH(MatMulById)                   \
  EACH(Moments)                      \
  EACH(Normalize)                    \
  EACH(Operand)                      \
  EACH(Prod)                         \
  EACH(Pages)                        \
  EACH(Quantize)                     \
  EACH(Range)                        \
  EACH(Recurrence)                   \
  EACH(Reduce)                       \
  EACH(Remap)                        \
  EACH(Resample)                     \
  EACH(Sampling)                     \
  EACH(Scaling)                      \
  EACH(Scan)                         \
  EACH(Scatter)                      \
  EACH(Select)                       \
  EACH(SelectInGroups)               \
  EACH(Softmax)                      \
  EACH(Source)                       \
  EACH(SpanAttention)                \
  EACH(Unary)                        \
  EACH(View)                         \
  EACH(Wrap)

namespace opcert {

#define OPCERT_DECLARE_LOADERS(name) std::vector<Loader> name##Loaders();
OPCERT_PRIMITIVE_FILES(OPCERT_DECLARE_LOADERS)

const std::vector<Loader>& AllLoaders() {
  static const std::vector<Loader> kLoaders = [] {
    std::vector<Loader> all;
#define OPCERT_ADD_LOADERS(name) \
  for (const Loader& loader : name##Loaders()) all.push_back(loader);
    OPCERT_PRIMITIVE_FILES(OPCERT_ADD_LOADERS)
    return all;
  }();
  return kLoaders;
}

}  // namespace opcert
