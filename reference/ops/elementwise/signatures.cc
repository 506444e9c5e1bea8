#include "reference/ops/elementwise/signatures.h"

#include "reference/primitives/elementwise/cast.h"

namespace opcert {

TypeSpec FloatsAndIntegers() { return {"T", {"f32", "f16", "bf16", "s32", "s64"}}; }

OpSpec OfOneElement(Meaning meaning, Value (*function)(const Value& x),
                    std::vector<TypeSpec> types) {
  return {.name = std::move(meaning.name),
          .summary = std::move(meaning.summary),
          .follows = std::move(meaning.follows),
          .inputs = {{"x", "T[..., n]"}},
          .types = std::move(types),
          .define = [function](const OpArguments& in) -> Outputs {
            const Value y = function(in["x"]);
            return {IsFloat(y.type()) ? Narrow(y, in.Type("T")) : y};
          }};
}

OpSpec OfTwoElements(Meaning meaning, Value (*function)(const Value& a, const Value& b)) {
  return {.name = std::move(meaning.name),
          .summary = std::move(meaning.summary),
          .follows = std::move(meaning.follows),
          .inputs = {{"a", "T[...]"}, {"b", "T[...] broadcast"}},
          .types = {FloatsAndIntegers()},
          .define = [function](const OpArguments& in) -> Outputs {
            return {function(in["a"], in["b"])};
          }};
}

}  // namespace opcert
