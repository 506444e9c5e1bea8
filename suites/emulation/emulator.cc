#include "suites/emulation/emulator.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace opcert::emulation {
namespace {

constexpr auto kPassing = std::to_array<std::string_view>(
    {"input", "constant", "indices", "view", "concat", "remap", "gather", "cast", "named", "clamp",
     "scatter", "top_indices", "top_values", "operand", "cummax", "finite_only", "pages"});

const Kernels& AllKernels() {
  static const Kernels kKernels = [] {
    Kernels all = ElementwiseKernels();
    all.merge(IndexingKernels());
    all.merge(RecurrenceKernels());
    all.merge(ResampleKernels());
    all.merge(SummingKernels());
    return all;
  }();
  return kKernels;
}

Step ReadStep(const nlohmann::json& node) {
  Step step{.primitive = node.at("primitive"),
            .operands = node.at("operands"),
            .format = Format::Named(node.at("type").get<std::string>()),
            .shape = node.at("shape")};
  if (step.primitive != "input") step.kernel = AllKernels().at(step.primitive);
  step.computes = std::ranges::find(kPassing, step.primitive) == kPassing.end() &&
                  node.at("settings").value("of", "") != "max";
  if (step.primitive == "resample") {
    step.computes =
        node.at("settings").at("by") == "linear" || node.at("settings").at("by") == "cubic";
  }
  for (const auto& [name, setting] : node.at("settings").items()) {
    if (setting.is_string()) {
      step.words[name] = setting;
      continue;
    }
    Numbers& numbers = step.numbers[name];
    for (const nlohmann::json& number : setting) {
      numbers.push_back(number.is_string() ? std::stod(number.get<std::string>())
                                           : number.get<double>());
    }
  }
  return step;
}

void RoundAll(const Machine& machine, Format format, Numbers& values) {
  if (format.digits == Format().digits) return;
  for (double& value : values) value = machine.Round(value, format);
}

}  // namespace

Emulator::Emulator(std::string_view program_text) {
  const auto file = nlohmann::json::parse(program_text);
  for (const nlohmann::json& node : file.at("nodes")) steps_.push_back(ReadStep(node));
  file.at("outputs").get_to(outputs_);
}

std::vector<Numbers> Emulator::Run(const std::map<std::string, Numbers>& inputs, const Style& style,
                                   std::optional<WrongScale> fault) const {
  const Machine machine(style);
  std::vector<Array> arrays(steps_.size());
  std::vector<Numbers> outputs(outputs_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    Array& result = arrays[i] = {step.shape, Numbers(Count(step.shape))};
    Call call{step, machine, {}, result};
    for (const size_t operand : step.operands) call.operands.push_back(&arrays[operand]);
    if (step.kernel) {
      step.kernel(call);
    } else {
      result.values = inputs.at(step.words.at("name"));
      RoundAll(machine, step.format, result.values);
    }
    if (fault && fault->step == i) {
      for (double& value : result.values) value = machine(value * fault->gain);
    }
    for (size_t output = 0; output < outputs.size(); ++output) {
      if (outputs_[output] != i) continue;
      outputs[output] = result.values;
      for (double& value : outputs[output]) value = machine.Store(value, step.format);
    }
    if (style.fusion == Fusion::kEager || (style.fusion == Fusion::kPartly && i % 2 == 0)) {
      RoundAll(machine, step.format, result.values);
    }
    const bool real = step.format.digits != Format().digits;
    if (real && step.computes) RoundAll(machine, Format::Named(style.intermediates), result.values);
  }
  return outputs;
}

}  // namespace opcert::emulation
