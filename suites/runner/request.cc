// What a worker is sent for a trial.
#include "reference/tensor/layout.h"
#include "suites/runner/trial.h"

namespace opcert {
namespace {

// A type goes over the wire as its own number, so the C header's numbers pin the table's.
constexpr bool Numbered(opcert_type number, std::string_view name) {
  return Name(static_cast<ElementType>(number)) == name;
}
static_assert(Numbered(OPCERT_F32, "f32") && Numbered(OPCERT_F16, "f16") &&
              Numbered(OPCERT_BF16, "bf16") && Numbered(OPCERT_U8, "u8") &&
              Numbered(OPCERT_S8, "s8") && Numbered(OPCERT_S32, "s32") &&
              Numbered(OPCERT_U4, "u4") && Numbered(OPCERT_S4, "s4") &&
              Numbered(OPCERT_BOOL, "bool"));

worker::WireTensor Describe(const TensorSpec& spec, bool dummy) {
  return {.name = std::string(spec.name),
          .type = static_cast<opcert_type>(spec.type),
          .layout = static_cast<opcert_layout>(spec.layout),
          .constant = spec.constant,
          .shape = spec.shape,
          .strides = Strides(spec),
          .bytes = static_cast<uint64_t>(dummy ? kDummyBytes : StoredBytes(spec))};
}

// Scales must be positive, or a backend could refuse them and never meet the broken rule.
void FillDummy(TensorRole role, worker::WireTensor& tensor) {
  if (role != TensorRole::kScale) return;
  const int64_t count = kDummyBytes / sizeof(float);
  tensor.data = Pack({{.shape = {count}}, std::vector<double>(count, 1)});
}

worker::Step StepOf(const CaseKind& kind, const Stage& stage, const Stage& first) {
  const Op& op = *kind.op;
  const bool dummy = !stage.signature.Valid();
  worker::Step step;
  step.reshape = stage.signature.inputs != first.signature.inputs ||
                 stage.signature.attributes != first.signature.attributes;
  Attributes attributes = stage.signature.attributes;
  if (op.resolve && !dummy) op.resolve(stage.params, stage.inputs, attributes);
  for (const auto& [name, value] : attributes) {
    worker::WireAttribute& attribute = step.attributes.emplace_back();
    attribute.name = name;
    if (const auto* ints = std::get_if<Shape>(&value)) attribute.ints = *ints;
    if (const auto* real = std::get_if<double>(&value)) attribute.real = *real;
    if (const auto* word = std::get_if<std::string>(&value)) attribute.word = *word;
  }
  for (const TensorSpec& spec : stage.signature.inputs) {
    worker::WireTensor& tensor = step.inputs.emplace_back(Describe(spec, dummy));
    if (dummy) {
      FillDummy(kind.generator.TraitsOf(spec.name).role, tensor);
    } else if (!spec.constant || &stage == &first) {
      tensor.data = Pack(stage.inputs[spec.name]);
    }
  }
  for (const TensorSpec& spec : stage.signature.outputs) {
    step.outputs.push_back(Describe(spec, dummy));
  }
  return step;
}

}  // namespace

worker::Request Trial::Request() const {
  const Params& params = test.params;
  worker::Request request{.op = std::string(test.Definition().name),
                          .placement = {.guard_before = params.Word("guard") == "before",
                                        .poison = static_cast<uint8_t>(
                                            params.Word("poison") == "nan" ? 0xFF : kHugePoison),
                                        .misalign = static_cast<uint32_t>(params.Int("misalign"))},
                          .repeat = static_cast<uint32_t>(params.Int("repeat")),
                          .timed_runs = timed_runs};
  for (const Stage& stage : stages) {
    request.steps.push_back(StepOf(*test.kind, stage, stages.front()));
  }
  return request;
}

}  // namespace opcert
