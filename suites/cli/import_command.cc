// import: the Python package reads the model, and this side checks its lines and writes the suite.
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/cli/command.h"
#include "suites/exchange/case_folder.h"
#include "suites/report/files.h"
#include "suites/report/text.h"
#include "suites/runner/catalog.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/link/process.h"

namespace opcert {
namespace {

using Json = nlohmann::json;

// Below this share of a model's arithmetic, its suite is easily taken for more than it is.
constexpr int64_t kEnoughPercent = 90;

// Counts of nodes, by what is said of them and by their op.
struct Remarks {
  std::string Text(std::string_view margin) const {
    std::string text = counts.empty() ? "" : fmt::format("{}{}:\n", margin, title);
    for (const auto& [remark, ops] : counts) {
      for (const auto& [op, count] : ops) {
        text += fmt::format("{}{:>6} {}: {}\n", margin, count, Printable(op), Printable(remark));
      }
    }
    return text;
  }

  std::string_view title;
  std::map<std::string, std::map<std::string, int>> counts = {};
};

struct Layers {
  void Add(const Json& layer) {
    const std::string label = layer.at("label");
    const int64_t nodes = layer.at("arithmetic");
    arithmetic += nodes;
    try {
      if (const std::string reason = layer.at("reason"); !reason.empty()) throw InputError(reason);
      AddCases(layer.at("lines"));
      for (const Json& folder : layer.at("programs")) AddProgram(folder);
    } catch (const InputError& error) {
      ++unchecked.counts[error.what()][label];
      return;
    }
    imported += nodes;
    for (const Json& note : layer.at("notes")) ++notes.counts[note][label];
  }

  // All of them, or none.
  void AddCases(const std::vector<std::string>& texts) {
    std::vector<std::string> lines;
    lines.reserve(texts.size());
    for (const std::string& text : texts) lines.push_back(CaseLine(ParseCase(text)));
    for (const std::string& line : lines) {
      if (uses[line]++ == 0) distinct.push_back(line);
    }
  }

  // The folder has the op and its line, and gains the tensors.
  void AddProgram(const std::string& folder) {
    if (programs.contains(folder)) return;
    ExportCase(LoadCase(folder), Declarations(), folder);
    programs.insert(folder);
  }

  std::string RemarksText(std::string_view margin) const {
    std::string text = unchecked.Text(margin) + notes.Text(margin);
    if (!programs.empty()) text += fmt::format("{}Programs, which are not in the suite:\n", margin);
    for (const std::string& folder : programs) {
      text += fmt::format("{}       {}\n", margin, Printable(folder));
    }
    text += fmt::format("{}Imported {} of {} arithmetic nodes.\n", margin, imported, arithmetic);
    if (100 * imported < kEnoughPercent * arithmetic) {
      text += fmt::format("{}Warning: that is only {}%, so a pass says nothing of the rest.\n",
                          margin, 100 * imported / arithmetic);
    }
    return text;
  }

  std::vector<std::string> distinct;  // In the model's order.
  std::map<std::string, int> uses;
  std::set<std::string> programs;
  Remarks unchecked = {"Not checked"};
  Remarks notes = {"Notes"};
  int64_t arithmetic = 0;
  int64_t imported = 0;
};

Json RunImporter(const std::string& model, const std::string& programs,
                 const std::vector<std::string>& dims) {
  std::vector<std::string> command = PythonCommand("opcert_import.py");
  command.insert(command.end(), {model, programs});
  command.insert(command.end(), dims.begin(), dims.end());
  std::string log;
  try {
    Process python(command);
    for (std::string_view nothing; python.Pump(nothing);) {
      if (WasInterrupted()) throw Interrupted();
    }
    python.Finish();
    const Json answer = Json::parse(python.output, nullptr, /*allow_exceptions=*/false);
    if (answer.contains("layers")) return answer["layers"];
    if (answer.contains("error")) {
      const std::string message = answer["error"];
      throw InputError(message.starts_with("--") ? message : model + " " + message);
    }
    log = python.log;
  } catch (const std::system_error& error) {
    log = fmt::format("{}\n", error.what());
  }
  throw BackendUnavailable(fmt::format("the importer failed: {}{}", log, PythonAdvice("import")));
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
    summary = "Write a suite of the distinct layers of an ONNX, torch.export or GGUF model";
    examples =
        "  opcert import model.onnx --out model.toml\n"
        "  opcert import model.onnx --dim batch=1 --dim sequence=128 --near 500 --out model.toml\n"
        "  opcert import model.gguf --dim tokens=1 --out decode.toml";
    options = {{"model", "MODEL", "ONNX's external weight files may be absent", &model_, true},
               {"--out", "FILE.toml", "Where to write, in place of stdout", &out_},
               {"--dim", "NAME=SIZE", "Sets a symbolic dimension; may be repeated", &dims_},
               {"--programs", "DIR", "Write there the nodes that no built-in op fits", &programs_},
               {"--near", "N", "Also sweep N generated cases near the layers", &near_}};
  }

  Exit Run() override {
    if (!out_.empty()) {
      // Any other name would be read back as case lines, and might be the model's own.
      if (!out_.ends_with(".toml")) throw InputError("--out takes a name that ends in .toml");
      CheckWritable(out_);
    }
    Layers layers;
    for (const Json& layer : RunImporter(model_, programs_, dims_)) layers.Add(layer);
    fmt::print(stderr, "{}", layers.RemarksText(""));
    if (layers.distinct.empty() && layers.programs.empty()) {
      throw InputError(model_ + " has no layer that opcert can check");
    }
    if (layers.distinct.empty()) return Exit::kConforms;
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
    return text + "\n" + layers.RemarksText("# ");
  }

  std::string model_;
  std::string out_;
  std::string programs_;
  std::vector<std::string> dims_;
  int64_t near_ = 0;
};

}  // namespace

std::unique_ptr<Command> ImportCommand() { return std::make_unique<ImportModelCommand>(); }

}  // namespace opcert
