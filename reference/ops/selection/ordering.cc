// The greatest and least elements along an axis.
#include "reference/ops/built_in.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

std::vector<TypeSpec> OrderedTypes() {
  return {{"T", {"f32", "f16", "bf16", "s8", "u8", "s32", "s64"}}, {"Out", {"s64", "s32"}}};
}

OpSpec ArgExtremeOp(bool largest) {
  return {
      .name = largest ? "argmax" : "argmin",
      .summary = std::string("The position of the ") + (largest ? "greatest" : "least") +
                 " element along `axis`, which stays with the size 1. Of equal elements, `ties` "
                 "says which is taken. A NaN wins.",
      .follows = largest ? "ONNX ArgMax" : "ONNX ArgMin",
      .inputs = {{"x", "T[...]"}},
      .outputs = {"index"},
      .types = OrderedTypes(),
      .attributes = {AxisAttribute(), WordAttribute("ties", {"first", "last", "any"})},
      .define = [largest](const OpArguments& in) -> Outputs {
        // A NaN is the greatest float, so it wins only a search for the greatest.
        const bool negated = !largest && IsFloat(in.Type("T"));
        return {TopK(negated ? -in["x"] : in["x"], in.Int("axis"), 1,
                     {.largest = largest || negated,
                      .stable = in.Word("ties") != "any",
                      .later_wins = in.Word("ties") == "last",
                      .index_type = in.Type("Out")})
                    .indices};
      }};
}

OpSpec TopKOp() {
  return {.name = "top_k",
          .summary =
              "The k greatest elements along `axis`, or without `largest` the least, and "
              "their positions. With `sorted` the best comes first, and else they come in "
              "any order. With `stable`, the earlier of equal elements is the better. A NaN "
              "is greater than any number.",
          .follows = "ONNX TopK; with stable=0, PyTorch topk",
          .inputs = {{"x", "T[...]"}},
          .outputs = {"values", "indices"},
          .types = OrderedTypes(),
          .attributes = {AxisAttribute(), IntAttribute("k", 1, 1, INT32_MAX),
                         FlagAttribute("largest", true), FlagAttribute("sorted", true),
                         FlagAttribute("stable", true)},
          .define = [](const OpArguments& in) -> Outputs {
            const Selection top = TopK(in["x"], in.Int("axis"), in.Int("k"),
                                       {.largest = in.Int("largest") != 0,
                                        .sorted = in.Int("sorted") != 0,
                                        .stable = in.Int("stable") != 0,
                                        .index_type = in.Type("Out")});
            return {top.values, top.indices};
          }};
}

OpSpec SortOp() {
  return {.name = "sort",
          .summary =
              "The elements in rising order along `axis`, or with `descending` in falling "
              "order, and the position that each came from. With `stable`, equal elements "
              "keep their order. A NaN is greater than any number.",
          .follows = "PyTorch sort",
          .inputs = {{"x", "T[...]"}},
          .outputs = {"values", "indices"},
          .types = OrderedTypes(),
          .attributes = {AxisAttribute(), FlagAttribute("descending", false),
                         FlagAttribute("stable", false)},
          .define = [](const OpArguments& in) -> Outputs {
            const Selection all = Sort(in["x"], in.Int("axis"),
                                       {.largest = in.Int("descending") != 0,
                                        .stable = in.Int("stable") != 0,
                                        .index_type = in.Type("Out")});
            return {all.values, all.indices};
          }};
}

}  // namespace

std::vector<OpSpec> OrderingOps() {
  return {ArgExtremeOp(true), ArgExtremeOp(false), TopKOp(), SortOp()};
}

}  // namespace opcert
