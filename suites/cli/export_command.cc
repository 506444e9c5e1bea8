// export and judge: a case's way out to code that opcert cannot reach, and the way back.
#include <cmath>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "reference/judge/decisions.h"
#include "suites/cli/command.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/precision.h"
#include "suites/exchange/case_folder.h"
#include "suites/exchange/stored_op.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert {
namespace {

// Fractions, such as those of expected.npy, become the nearest value of the type. An integer is not
// saturated, which is the kernel's job, and a half goes whichever way is allowed.
void RoundToType(const std::string& file, const TensorSpec& spec, const Tolerance& tolerance,
                 std::vector<double>& values) {
  if (IsFloat(spec.type)) {
    for (double& value : values) value = std::isnan(value) ? value : RoundTo(spec.type, value);
    return;
  }
  bool fractions = false;
  for (size_t i = 0; i < values.size(); ++i) {
    const double below = std::floor(values[i]);
    fractions = fractions || values[i] > below;
    const double half = tolerance.allowed[i].Contains(below) ? below : below + 1;
    values[i] = values[i] - below == 0.5 ? half : std::round(values[i]);
  }
  if (!fractions) return;
  Complain(fmt::format("{} holds fractions, which are rounded, since {} is {}", file, spec.name,
                       Name(spec.type)));
}

class DeclaringCommand : public Command {
 protected:
  Option DeclareOption() {
    return {"--declare", "NAME=VALUE", "A declaration, such as accumulator=f16; may be repeated",
            &declarations_};
  }

  // A folder that holds its own op has declarations too, which the flags override.
  Declarations Declared(const std::string& line_or_folder) const {
    const std::optional<StoredOp> stored = ReadStoredOp(line_or_folder);
    Declarations declared = stored ? stored->Declared() : Declarations();
    for (const std::string_view text : declarations_) {
      const size_t equals = text.find('=');
      if (equals == std::string_view::npos) {
        throw InputError(fmt::format("--declare takes NAME=VALUE, not '{}'", text));
      }
      declared.Set(text.substr(0, equals), text.substr(equals + 1));
    }
    CheckRanges(declared);
    return declared;
  }

 private:
  std::vector<std::string> declarations_;
};

class ExportCaseCommand : public DeclaringCommand {
 public:
  ExportCaseCommand() {
    name = "export";
    summary = "Write a case's inputs, expected output and tolerance as .npy files";
    examples = "  opcert export 'conv2d x=1x3x8x8 oc=4 k=3' my_case";
    options = {{"case", "CASE", "A case line", &case_, true},
               {"folder", "DIR", "Where to write; made if it is missing", &folder_, true},
               DeclareOption()};
  }

  Exit Run() override {
    const Case test = LoadCase(case_);
    ExportCase(test, Declared(case_), folder_);
    if (const std::optional<StoredOp> stored = ReadStoredOp(case_)) WriteStoredOp(*stored, folder_);
    return Exit::kConforms;
  }

 private:
  std::string case_;
  std::string folder_;
};

class JudgeOutputCommand : public DeclaringCommand {
 public:
  JudgeOutputCommand() {
    name = "judge";
    summary = "Judge an output that was computed anywhere else";
    examples = "  opcert judge my_case y.npy\n  opcert judge my_case y.npy --declare operands=tf32";
    options = {
        {"folder", "DIR", "An exported case", &case_, true},
        {"outputs", "Y.npy", "One file for each output, in the case's layout", &files_, true},
        DeclareOption()};
  }

  Exit Run() override {
    const Case test = LoadCase(case_);
    if (test.ExpectsRefusal()) throw InputError("an invalid case has no output to judge");
    const Declarations declared = Declared(case_);
    Stage stage(test, nullptr);
    const std::vector<TensorSpec>& outputs = stage.signature.outputs;
    if (files_.size() != outputs.size()) {
      throw InputError(fmt::format("{} has {} output(s); give one .npy file for each",
                                   test.Definition().name, outputs.size()));
    }
    std::vector<std::vector<double>> actual;
    for (size_t i = 0; i < outputs.size(); ++i) {
      actual.push_back(ReadTensor(files_[i], outputs[i]));
      RoundToType(files_[i], outputs[i], stage.Allow(declared).tolerances[i], actual[i]);
    }
    Stage& held =
        ReturnsChoices(stage.Expected().Results()) ? stage.Following(declared, actual) : stage;
    Exit code = Exit::kConforms;
    for (size_t i = 0; i < outputs.size(); ++i) {
      Evidence evidence;
      const Outcome outcome = JudgeOutput(held, i, declared, actual[i], &evidence);
      if (outcome.verdict != Verdict::kPass) code = Exit::kDoesNotConform;
      if (!outcome.Failed()) {
        fmt::print("{}: {}\n", Name(outcome.verdict), VerdictDetail(outcome, evidence));
        continue;
      }
      FailureGroup group;
      AddEvidence(evidence, group);
      fmt::print("FAIL mismatch: {}\n", outcome.message);
      fmt::print("{}", PrecisionText(PrecisionOfOutput(held, i, declared, actual[i])));
      if (!group.where.empty()) fmt::print("  where     {}\n", group.where);
    }
    return code;
  }

 private:
  std::string case_;
  std::vector<std::string> files_;
};

}  // namespace

std::unique_ptr<Command> ExportCommand() { return std::make_unique<ExportCaseCommand>(); }
std::unique_ptr<Command> JudgeCommand() { return std::make_unique<JudgeOutputCommand>(); }

}  // namespace opcert
