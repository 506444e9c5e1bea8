#include "reference/program/file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "reference/op/signature.h"
#include "reference/program/program.h"

namespace opcert {
namespace {

using Json = nlohmann::json;

constexpr int64_t kFormat = 1;
constexpr size_t kMaxBytes = size_t{1} << 26;
// Bounds and regions recurse through operands, so a longer chain could overflow the stack.
constexpr size_t kMaxDepth = 2000;
constexpr size_t kMaxRank = 32;

std::string Text(int64_t number) { return std::to_string(number); }

std::string Text(double number) {
  if (std::isnan(number)) return R"("nan")";
  if (std::isinf(number)) return number > 0 ? R"("inf")" : R"("-inf")";
  return Json(number).dump();
}

std::string Text(const std::string& word) {
  try {
    return Json(word).dump();
  } catch (const Json::type_error&) {
    throw InputError("a name in the program is not UTF-8");
  }
}

template <class Number>
std::string Text(const std::vector<Number>& numbers) {
  std::vector<std::string> texts;
  texts.reserve(numbers.size());
  for (const Number number : numbers) texts.push_back(Text(number));
  return fmt::format("[{}]", fmt::join(texts, ","));
}

Shape Numbers(const Program& program, const std::vector<Value>& values) {
  Shape numbers;
  for (const Value& value : values) numbers.push_back(program.IndexOf(value.get()));
  return numbers;
}

std::string NodeText(const Program& program, const Node& node) {
  const Record record = node.Save();
  std::vector<std::string> settings;
  settings.reserve(record.fields.size());
  for (const auto& [name, field] : record.fields) {
    settings.push_back(Text(name) + ":" + std::visit([](const auto& f) { return Text(f); }, field));
  }
  return fmt::format(R"({{"primitive":{},"operands":{},"settings":{{{}}},"type":"{}","shape":{}}})",
                     Text(record.primitive), Text(Numbers(program, node.operands)),
                     fmt::join(settings, ","), Name(node.type), Text(node.shape));
}

bool IsInteger(const Json& json) {
  return json.is_number_unsigned() ? json.get<uint64_t>() <= INT64_MAX : json.is_number_integer();
}

double ReadReal(const Json& json, std::string_view name) {
  if (json.is_number()) return json.get<double>();
  if (json == "nan") return kNan;
  Check(json == "inf" || json == "-inf", R"('{}' may hold only numbers, "nan", "inf" and "-inf")",
        name);
  return json == "inf" ? kInfinity : -kInfinity;
}

Record::Field ReadField(const Json& json, std::string_view name) {
  if (IsInteger(json)) return json.get<int64_t>();
  if (json.is_string()) return json.get<std::string>();
  Check(json.is_array(), "'{}' must be an integer, a string or a list of numbers", name);
  if (std::all_of(json.begin(), json.end(), IsInteger)) return json.get<Shape>();
  std::vector<double> reals;
  for (const Json& number : json) reals.push_back(ReadReal(number, name));
  return reals;
}

const Json& Member(const Json& object, const char* name, Json::value_t kind) {
  const auto member = object.find(name);
  Check(member != object.end(), "'{}' is missing", name);
  Check(member->type() == kind, "'{}' must be a JSON {}", name, Json(kind).type_name());
  return *member;
}

Record ReadRecord(const Json& node) {
  Record record{Member(node, "primitive", Json::value_t::string)};
  if (!node.contains("settings")) return record;
  for (const auto& [name, field] : Member(node, "settings", Json::value_t::object).items()) {
    record.fields[name] = ReadField(field, name);
  }
  return record;
}

// A setting that is dropped in silence would make it another program than its writer meant.
void CheckSettingsAreKnown(const Record& given, const Record& understood) {
  if (understood.primitive != given.primitive) return;
  for (const auto& field : given.fields) {
    Check(understood.fields.contains(field.first), "{} has no setting '{}'", given.primitive,
          field.first);
  }
}

void CheckResult(const Json& node, const Value& value) {
  Check(value.shape().size() <= kMaxRank, "the result has more than {} axes", kMaxRank);
  Check(ElementCount(value.shape()) <= kMaxElements, "the shape {} has more than {} elements",
        ShapeText(value.shape()), kMaxElements);
  Check(!node.contains("type") || node["type"] == std::string(Name(value.type())),
        "'type' differs from that of the result, {}", Name(value.type()));
  Check(!node.contains("shape") || node["shape"] == Json(value.shape()),
        "'shape' differs from that of the result, {}", Text(value.shape()));
}

class Reader {
 public:
  void Add(const Json& node) {
    Check(node.is_object(), "it must be a JSON object");
    const Record record = ReadRecord(node);
    const Outputs operands = node.contains("operands") ? Values(node, "operands") : Outputs();
    const Value value = Load(record, operands);
    size_t depth = 0;
    for (const Value& operand : operands) depth = std::max(depth, depths_[operand.get()]);
    Check(depth < kMaxDepth, "it ends a chain of more than {} primitives", kMaxDepth);
    if (depths_.emplace(value.get(), depth + 1).second)
      CheckSettingsAreKnown(record, value->Save());
    CheckResult(node, value);
    values_.push_back(value);
  }

  Outputs Values(const Json& object, const char* name) const {
    Outputs values;
    for (const Json& number : Member(object, name, Json::value_t::array)) {
      Check(number.is_number_unsigned() && number.get<uint64_t>() < values_.size(),
            "each of '{}' must be the number of one of the {} nodes before it", name,
            values_.size());
      values.push_back(values_[number.get<size_t>()]);
    }
    return values;
  }

 private:
  Outputs values_;
  std::map<const Node*, size_t> depths_;
};

Json ReadJson(std::string_view text) {
  Check(text.size() <= kMaxBytes, "a program file may have {} MiB, and this is larger",
        kMaxBytes >> 20);
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) {
    Check(depth <= 16, "the program file is nested too deeply");
    return true;
  };
  try {
    return Json::parse(text, shallow);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("the program file is not JSON: {:.200}", error.what()));
  }
}

}  // namespace

std::string ProgramText(const Outputs& outputs) {
  const Program program(outputs);
  std::vector<std::string> lines;
  for (const Node* node : program.Nodes()) lines.push_back(NodeText(program, *node));
  return fmt::format("{{\"format\":{},\"nodes\":[\n{}\n],\"outputs\":{}}}\n", kFormat,
                     fmt::join(lines, ",\n"), Text(Numbers(program, outputs)));
}

Outputs ParseProgram(std::string_view text) {
  const Json file = ReadJson(text);
  Check(file.contains("format") && IsInteger(file["format"]) && file["format"] > 0,
        "this is not a program file: it has no 'format' number");
  Check(file["format"] == kFormat,
        "the program has format {}, and this opcert reads {}; upgrade it",
        file["format"].get<int64_t>(), kFormat);
  Reader reader;
  const Json& nodes = Member(file, "nodes", Json::value_t::array);
  for (size_t i = 0; i < nodes.size(); ++i) {
    try {
      reader.Add(nodes[i]);
    } catch (const InputError& error) {
      throw InputError(fmt::format("node {} of the program: {}", i, error.what()));
    }
  }
  Outputs outputs = reader.Values(file, "outputs");
  Check(!outputs.empty(), "the program has no outputs");
  Check(Program(outputs).Work() <= kMaxWork, "the program takes more than {} multiply-adds",
        kMaxWork);
  return outputs;
}

}  // namespace opcert
