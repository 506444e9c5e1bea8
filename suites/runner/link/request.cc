#include "suites/runner/link/request.h"

#include "generators/views/places.h"
#include "reference/tensor/layout.h"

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
              Numbered(OPCERT_BOOL, "bool") && Numbered(OPCERT_S64, "s64") &&
              Numbered(OPCERT_E4M3FN, "e4m3fn") && Numbered(OPCERT_E5M2, "e5m2") &&
              Numbered(OPCERT_E4M3FNUZ, "e4m3fnuz") && Numbered(OPCERT_E5M2FNUZ, "e5m2fnuz") &&
              Numbered(OPCERT_E8M0, "e8m0") && Numbered(OPCERT_E2M1, "e2m1") &&
              Numbered(OPCERT_Q4_0, "q4_0") && Numbered(OPCERT_Q4_1, "q4_1") &&
              Numbered(OPCERT_Q5_0, "q5_0") && Numbered(OPCERT_Q8_0, "q8_0") &&
              Numbered(OPCERT_IQ4_NL, "iq4_nl") && Numbered(OPCERT_MXFP4, "mxfp4") &&
              Numbered(OPCERT_Q2_K, "q2_k") && Numbered(OPCERT_Q3_K, "q3_k") &&
              Numbered(OPCERT_Q4_K, "q4_k") && Numbered(OPCERT_Q5_K, "q5_k") &&
              Numbered(OPCERT_Q6_K, "q6_k"));

worker::WireTensor OnTheWire(const TensorSpec& spec, bool dummy) {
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

void PutInPlace(const Place& place, worker::WireTensor& tensor) {
  tensor.strides = place.strides;
  tensor.view = place.view;
  tensor.far = place.far;
  tensor.buffer = place.buffer ? static_cast<int32_t>(*place.buffer) : -1;
  tensor.offset = place.offset;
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
  for (const TensorSpec& spec : stage.signature.inputs)
    step.inputs.push_back(OnTheWire(spec, dummy));
  for (const TensorSpec& spec : stage.signature.outputs) {
    step.outputs.push_back(OnTheWire(spec, dummy));
  }
  const std::vector<Place> places = PlacesOf(kind, stage.params, stage.signature);
  for (size_t i = 0; i < places.size(); ++i) {
    const size_t inputs = step.inputs.size();
    PutInPlace(places[i], i < inputs ? step.inputs[i] : step.outputs[i - inputs]);
  }
  if (&stage != &first) {
    step.same_buffers = stage.params.Has("reuse");
    step.recreate = stage.params.Word("reuse") == "constants";
  }
  return step;
}

}  // namespace

uint8_t PoisonOf(const Params& params) {
  return params.Word("poison") == "nan" ? 0xFF : kHugePoison;
}

worker::Request RequestWithoutData(const Trial& trial) {
  const Params& params = trial.test.params;
  worker::Request request{.op = std::string(trial.test.Definition().name),
                          .placement = {.guard_before = params.Word("guard") == "before",
                                        .poison = PoisonOf(params),
                                        .misalign = static_cast<uint32_t>(params.Int("misalign"))},
                          .repeat = static_cast<uint32_t>(params.Int("repeat")),
                          .timed_runs = trial.timed_runs};
  for (const Stage& stage : trial.stages) {
    request.steps.push_back(StepOf(*trial.test.kind, stage, trial.stages.front()));
  }
  return request;
}

void AddData(const Trial& trial, worker::Request& request) {
  auto step = request.steps.begin();
  for (const Stage& stage : trial.stages) {
    const bool creates = step == request.steps.begin() || step->recreate;
    for (worker::WireTensor& tensor : step++->inputs) {
      if (!stage.signature.Valid()) {
        FillDummy(trial.test.kind->generator.TraitsOf(tensor.name).role, tensor);
      } else if (creates || !tensor.constant) {
        tensor.data = Pack(stage.inputs[tensor.name]);
      }
    }
  }
}

worker::Request Trial::Request() const {
  worker::Request request = RequestWithoutData(*this);
  AddData(*this, request);
  return request;
}

}  // namespace opcert
