#include "reference/primitives/elementwise/wrap.h"
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {

OpSpec CastOp() {
  std::vector<std::string> scalars;
  for (const TypeRow& row : kTypeTable) {
    if (!IsBlock(row.type)) scalars.emplace_back(row.name);
  }
  return {.name = "cast",
          .summary =
              "x in the type Out. To a float, it is rounded to nearest, and the declared "
              "overflow applies to 8 bits. To bool, it is x != 0. To another integer, a float "
              "is cut toward zero and must fit, and an integer wraps.",
          .follows = "ONNX Cast",
          .inputs = {{"x", "T[...]"}},
          .types = {{"T", scalars}, {"Out", scalars}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value x = in["x"];
            const ElementType to = in.Type("Out");
            // An integer may be rounded twice, by way of f32.
            if (IsFloat(to)) return {Narrow(IsFloat(x.type()) ? x : Widen(x), to)};
            if (to == ElementType::kBool) return {Equal(Equal(x, 0), 0)};
            return {IsFloat(x.type()) ? Whole(x, to) : Wrap(x, to)};
          }};
}

}  // namespace opcert
