#include "suites/python/core/one_result.h"

#include <fmt/format.h>

#include "reference/program/program.h"
#include "reference/tensor/layout.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/precision.h"
#include "suites/exchange/case_folder.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert::python {
namespace {

constexpr int64_t kLargestSavedElements = 1 << 22;

// Of a large output, the precision is that of its worst region.
std::string Explanation(const Outcome& outcome, const Evidence& evidence,
                        const Declarations& declared) {
  FailureGroup group;
  AddEvidence(evidence, group);
  const Precision precision =
      evidence.part
          ? PrecisionOfOutput(*evidence.part, 0, declared, evidence.actual)
          : PrecisionOfOutput(*evidence.stage, evidence.output, declared, evidence.actual);
  return fmt::format("{}\n{}{}", outcome.message, PrecisionText(precision),
                     group.where.empty() ? "" : fmt::format("  where     {}\n", group.where));
}

std::vector<std::vector<double>> Unpacked(const StoredOp& op,
                                          std::span<const std::string_view> actual) {
  std::vector<std::vector<double>> values;
  for (const Value& result : op.program) {
    values.push_back(
        Unpack({.type = result.type(), .shape = result.shape()}, actual[values.size()]));
  }
  return values;
}

std::string Save(const StoredOp& op, const Inputs& inputs, std::span<const std::string_view> actual,
                 const std::string& folder) try {
  if (folder.empty() || Program(op.program).PeakElements() > kLargestSavedElements) return "";
  ExportStoredCase(op, inputs, Unpacked(op, actual), folder);
  std::string command = "opcert judge " + ShellWord(folder);
  for (const std::string& output : op.outputs) {
    command += " " + ShellWord(fmt::format("{}/actual_{}.npy", folder, output));
  }
  return fmt::format("  replay    {}\n", command);
} catch (const InputError& error) {
  return fmt::format("  note      it was not saved: {}\n", error.what());
}

Finding Find(const StoredOp& op, const Inputs& inputs, std::span<const std::string_view> actual,
             int64_t jobs) {
  const TemporaryOp registered(SpecOf(op));
  Case test(registered.kind);
  test.params.Set(inputs.tensors.at(0).name, inputs.tensors[0].shape);
  Stage stage(test, std::make_shared<const Inputs>(inputs), {.threads = jobs, .spare_bytes = 0});
  const Declarations declared = op.Declared();
  Evidence evidence;
  const Outcome outcome = JudgeOutputs(stage, declared, actual, &evidence);
  return {outcome.verdict,
          outcome.Failed() ? Explanation(outcome, evidence, declared) : outcome.message};
}

}  // namespace

Finding JudgeResult(const StoredOp& op, const Inputs& inputs,
                    std::span<const std::string_view> actual, const std::string& folder,
                    int64_t jobs) {
  // Each step registers the op for itself.
  Finding finding = Find(op, inputs, actual, jobs);
  if (finding.verdict == Verdict::kFail) finding.text += Save(op, inputs, actual, folder);
  return finding;
}

}  // namespace opcert::python
