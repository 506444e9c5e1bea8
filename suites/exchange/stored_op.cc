#include "suites/exchange/stored_op.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "reference/program/file.h"
#include "reference/program/node.h"
#include "suites/report/files.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int64_t kFormat = 1;

StoredOp FromJson(const Json& file) {
  const auto format = file.at("format").get<int64_t>();
  Check(format == kFormat, "it has format {}, and this opcert reads {}", format, kFormat);
  StoredOp op = {.name = file.at("name"),
                 .outputs = file.at("outputs"),
                 .declarations = file.at("declarations")};
  for (const Json& input : file.at("inputs")) {
    op.inputs.push_back({input.at("name"), ParseElementType(input.at("type").get<std::string>()),
                         input.at("shape")});
  }
  op.Declared();
  return op;
}

}  // namespace

Declarations StoredOp::Declared() const {
  Declarations declared;
  for (const auto& [setting, value] : declarations) declared.Set(setting, value);
  return declared;
}

std::vector<StoredOp::Input> StoredInputs(const Inputs& inputs) {
  std::vector<StoredOp::Input> stored;
  stored.reserve(inputs.tensors.size());
  for (const Tensor& input : inputs.tensors) {
    stored.push_back({std::string(input.name), input.type, input.shape});
  }
  return stored;
}

OpSpec SpecOf(const StoredOp& op) {
  OpSpec spec = {.name = op.name,
                 .outputs = op.outputs,
                 .define = [program = op.program](const OpArguments&) { return program; }};
  for (const auto& [name, type, shape] : op.inputs) {
    spec.inputs.push_back({name, fmt::format("{}[{}]", Name(type), fmt::join(shape, ","))});
  }
  return spec;
}

Case CaseOf(const CaseKind& kind, const Inputs& inputs) {
  Case test(kind);
  test.params.Set(inputs.tensors.at(0).name, inputs.tensors[0].shape);
  for (const Tensor& input : inputs.tensors) test.values[std::string(input.name)] = input.All();
  return test;
}

std::optional<StoredOp> ReadStoredOp(const fs::path& folder) {
  fs::path path = folder / "op.json";
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return std::nullopt;
  const std::string text = ReadText(path);
  const std::string program = ReadText(folder / "program.json");
  try {
    StoredOp op = FromJson(Json::parse(text));
    path = folder / "program.json";
    op.program = ParseProgram(program);
    return op;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: {:.200}", path.string(), error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void WriteStoredOp(const StoredOp& op, const fs::path& folder) {
  Json inputs = Json::array();
  for (const auto& [name, type, shape] : op.inputs) {
    inputs.push_back({{"name", name}, {"type", Name(type)}, {"shape", shape}});
  }
  const Json file = {{"format", kFormat},
                     {"name", op.name},
                     {"inputs", inputs},
                     {"outputs", op.outputs},
                     {"declarations", op.declarations}};
  WriteFile(folder / "op.json", file.dump(1) + "\n");
}

}  // namespace opcert
