// import: the Python package reads the model, and this side checks its lines and writes the suite.
#include <algorithm>
#include <map>
#include <sstream>
#include <system_error>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/cli/command.h"
#include "suites/report/files.h"
#include "suites/report/text.h"
#include "suites/runner/catalog.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/process.h"

namespace opcert {
namespace {

struct Layers {
  std::vector<std::string> distinct;  // In the model's order.
  std::map<std::string, int> uses;
  std::map<std::string, std::map<std::string, int>> unchecked;  // Nodes, by reason and ONNX op.

  void Add(const std::string& onnx_op, const std::string& text) {
    try {
      const std::string line = CaseLine(ParseCase(text));
      if (uses[line]++ == 0) distinct.push_back(line);
    } catch (const InputError& error) {
      ++unchecked[error.what()][onnx_op];
    }
  }

  std::string UncheckedText(std::string_view margin) const {
    std::string text = unchecked.empty() ? "" : fmt::format("{}Not checked:\n", margin);
    for (const auto& [reason, counts] : unchecked) {
      for (const auto& [op, count] : counts) {
        text += fmt::format("{}{:>6} {}: {}\n", margin, count, Printable(op), Printable(reason));
      }
    }
    return text;
  }
};

std::string RunImporter(const std::string& model, const std::vector<std::string>& dims) {
  std::vector<std::string> command = PythonCommand("opcert_import.py");
  command.push_back(model);
  command.insert(command.end(), dims.begin(), dims.end());
  std::string log;
  try {
    Process python(command);
    for (std::string_view nothing; python.Pump(nothing);) {
      if (WasInterrupted()) throw Interrupted();
    }
    python.Finish();
    if (python.output.starts_with("error\t")) {
      const std::string message = python.output.substr(6, python.output.find('\n') - 6);
      throw InputError(message.starts_with("--") ? message : model + " " + message);
    }
    if (python.output.ends_with("end\n")) return python.output;
    log = python.log;
  } catch (const std::system_error& error) {
    log = fmt::format("{}\n", error.what());
  }
  throw BackendUnavailable(fmt::format("the importer failed: {}{}", log, PythonAdvice("import")));
}

Layers ReadLayers(const std::string& records) {
  Layers layers;
  std::istringstream stream(records);
  std::string kind, op, text;
  while (getline(stream, kind, '\t') && getline(stream, op, '\t') && getline(stream, text)) {
    if (kind == "case") {
      layers.Add(op, text);
    } else {
      ++layers.unchecked[text][op];
    }
  }
  return layers;
}

std::string TomlString(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : Printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

class ImportModelCommand : public Command {
 public:
  ImportModelCommand() {
    name = "import";
    summary = "Write a suite of the distinct layers of an ONNX model";
    examples =
        "  opcert import model.onnx --out model.toml\n"
        "  opcert import model.onnx --dim batch=1 --dim sequence=128 --near 500 --out model.toml";
    options = {{"model", "MODEL.onnx", "Its external weight files may be absent", &model_, true},
               {"--out", "FILE.toml", "Where to write, in place of stdout", &out_},
               {"--dim", "NAME=SIZE", "Sets a symbolic dimension; may be repeated", &dims_},
               {"--near", "N", "Also sweep N generated cases near the layers", &near_}};
  }

  Exit Run() override {
    if (!out_.empty()) {
      // Any other name would be read back as case lines, and might be the model's own.
      if (!out_.ends_with(".toml")) throw InputError("--out takes a name that ends in .toml");
      CheckWritable(out_);
    }
    const Layers layers = ReadLayers(RunImporter(model_, dims_));
    fmt::print(stderr, "{}", layers.UncheckedText(""));
    if (layers.distinct.empty()) throw InputError(model_ + " has no layer that opcert can check");
    if (out_.empty()) {
      fmt::print("{}", SuiteText(layers));
    } else {
      WriteFile(out_, SuiteText(layers));
    }
    fmt::print(stderr, "Distinct layers: {}\n", layers.distinct.size());
    return Exit::kConforms;
  }

 private:
  std::string SuiteText(const Layers& layers) const {
    std::string description =
        "The distinct layers of " + std::filesystem::path(model_).filename().string();
    for (const std::string& dim : dims_) description += ", " + dim;
    std::string text =
        fmt::format("# Written by opcert import.\nformat = 1\ndescription = {}\n\ncases = [\n",
                    TomlString(description));
    for (const std::string& line : layers.distinct) {
      const int uses = layers.uses.at(line);
      text += fmt::format("  \"{}\",{}\n", line, uses > 1 ? fmt::format("  # {} times", uses) : "");
    }
    text += "]\n";
    if (near_ > 0) text += fmt::format("\n[[near]]\ncases = {}\n", near_);
    return layers.unchecked.empty() ? text : text + "\n" + layers.UncheckedText("# ");
  }

  std::string model_;
  std::string out_;
  std::vector<std::string> dims_;
  int64_t near_ = 0;
};

}  // namespace

std::unique_ptr<Command> ImportCommand() { return std::make_unique<ImportModelCommand>(); }

}  // namespace opcert
