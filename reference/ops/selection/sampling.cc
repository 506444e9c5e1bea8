// From logits to a token.
#include "reference/primitives/selection/sampling.h"

#include "reference/ops/built_in.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

AttributeSpec Temperature() { return RealAttribute("temperature", 1, 0.1, 10); }

Value Probabilities(const OpArguments& in) {
  return Softmax(Widen(in["logits"]) / in.Real("temperature"), -1);
}

OpSpec TopPOp() {
  return {.name = "top_p",
          .summary =
              "Of softmax(logits / temperature), `keep` marks the fewest greatest "
              "probabilities whose sum reaches the row's p, and at least one. Those that "
              "tie with the least of them may be kept too. y is the kept probabilities "
              "over their sum, and 0 elsewhere.",
          .follows = "transformers TopPLogitsWarper, then softmax",
          .inputs = {{"logits", "T[..., n]"}, {"p", "f32[..., 1] range(0, 1)"}},
          .outputs = {"y", "keep"},
          .attributes = {Temperature()},
          .define = [](const OpArguments& in) -> Outputs {
            const Value probabilities = Probabilities(in);
            const Value keep = Nucleus(probabilities, in["p"]);
            const Value kept = Where(keep, probabilities, 0);
            return {kept / Sum(kept, -1), keep};
          }};
}

OpSpec SampleOp() {
  return {.name = "sample",
          .summary =
              "For each uniform number u, which is below 1, the first position at which the "
              "running sum of softmax(logits / temperature) exceeds u. A position of "
              "probability 0 is never right.",
          .follows = "llama.cpp's dist sampler",
          .inputs = {{"logits", "T[..., n]"}, {"uniform", "f32[..., draws] range(0, 0.99999995)"}},
          .outputs = {"index"},
          .types = {{"Out", {"s64", "s32"}}},
          .sizes = {{.name = "draws", .high = 8}},
          .attributes = {Temperature()},
          .define = [](const OpArguments& in) -> Outputs {
            return {Sample(Probabilities(in), in["uniform"], in.Type("Out"))};
          }};
}

}  // namespace

std::vector<OpSpec> SamplingOps() { return {TopPOp(), SampleOp()}; }

}  // namespace opcert
