#include "suites/python/core/sweep.h"

#include <fmt/core.h>

#include <list>

#include "generators/case/case_line.h"
#include "generators/views/places.h"
#include "reference/input_error.h"
#include "reference/tensor/layout.h"
#include "suites/exchange/case_folder.h"
#include "suites/exchange/stored_op.h"
#include "suites/plan/constrain.h"
#include "suites/python/core/view_probe.h"
#include "suites/report/text.h"
#include "suites/run/memory_budget.h"
#include "suites/run/run.h"
#include "suites/runner/link/request.h"

namespace opcert::python {
namespace {

constexpr int kMostDeaths = 5;

// One run of a failing case, in a form that outlives its op.
struct SavedRun {
  std::filesystem::path folder;
  StoredOp op;
  Inputs inputs;
  std::vector<std::vector<double>> actual;
};

std::vector<Case> StillValid(const std::vector<std::string>& lines) {
  std::vector<Case> cases;
  for (const std::string& line : lines) {
    try {
      cases.push_back(ParseCase(line));
    } catch (const InputError&) {
      // The test has changed since it failed.
    }
  }
  return cases;
}

void AddArithmetic(const worker::Settings& settings, StoredOp& op) {
  for (const auto& [name, value] : settings) {
    Claims claims;
    claims.Add({{name, value}});
    op.declarations.erase(name);
    if (claims.arithmetic != Declarations()) op.declarations[name] = value;
  }
}

void RunAgain(const FailureGroup& failure, const Variant& variant, std::filesystem::path folder,
              std::list<SavedRun>& runs) {
  Trial trial(ParseCase(failure.shrunk));
  Answer answer;
  if (failure.kind == FailureKind::kMismatch) {
    WorkerLink link(variant, true);
    for (const std::string& line : failure.preceded_by) link.Run(Trial(ParseCase(line)));
    answer = link.Run(trial);
  }
  size_t step = 0;
  for (Stage& stage : trial.stages) {
    SavedRun& run = runs.emplace_back(SavedRun{.folder = folder, .inputs = stage.inputs});
    run.op = {.name = failure.Op(),
              .inputs = StoredInputs(stage.inputs),
              .program = Define(trial.test.Definition(), stage.params, stage.signature)};
    // The names that the tensors point to end with the op.
    for (size_t i = 0; i < run.op.inputs.size(); ++i) {
      run.inputs.tensors[i].name = run.op.inputs[i].name;
    }
    const worker::StepResult result =
        step < answer.reply.steps.size() ? answer.reply.steps[step] : worker::StepResult();
    AddArithmetic(variant.declarations, run.op);
    AddArithmetic(result.declarations, run.op);
    for (const TensorSpec& output : stage.signature.outputs) {
      const size_t i = run.op.outputs.size();
      if (i < result.outputs.size()) run.actual.push_back(Unpack(output, result.outputs[i]));
      run.op.outputs.emplace_back(output.name);
    }
    folder /= "second_run";
    ++step;
  }
}

RunDetails DetailsOf(const Case& test, const Params& params) {
  const Signature signature = test.Definition().describe(params);
  RunDetails run = {.numbers = ScalarsOf(signature.attributes),
                    .poison = PoisonOf(params),
                    .same_memory = params.Has("reuse")};
  const std::vector<Place> places = PlacesOf(*test.kind, params, signature);
  for (size_t i = 0; i < std::min(places.size(), signature.inputs.size()); ++i) {
    const Place& place = places[i];
    if (!place.view && !place.buffer) continue;
    const size_t first = place.buffer.value_or(i);
    for (const size_t input : {first, i}) {
      run.views[std::string(signature.inputs[input].name)] = {
          std::string(signature.inputs[first].name), places[input].strides, places[input].offset};
    }
  }
  return run;
}

std::vector<RunDetails> RunsOf(const Case& test) {
  std::vector<RunDetails> runs = {DetailsOf(test, test.params)};
  if (const std::optional<Params> second = test.SecondRun())
    runs.push_back(DetailsOf(test, *second));
  return runs;
}

// A new worker takes a second or more on a GPU, and by then the kernel has failed.
auto AfterManyDeaths() {
  return [deaths = 0](const Outcome& failure) mutable {
    using enum FailureKind;
    deaths += failure.kind == kMemory || failure.kind == kCrash || failure.kind == kTimeout;
    return deaths < kMostDeaths ? "" : fmt::format("after {} cases that ended the worker", deaths);
  };
}

// The verdict stands, whether or not a failure can be saved.
template <class Step>
void TrySaving(Report& report, const Step& step) {
  try {
    step();
  } catch (const InputError& error) {
    report.notes.push_back(fmt::format("a failure was not saved: {}", error.what()));
  }
}

Report Run(SweepRequest& request, std::list<SavedRun>& runs) {
  std::list<TemporaryOp> ops;
  Suite suite{.name = "check", .notes = request.notes};
  for (OpSpec& spec : request.ops) {
    const CaseKind& kind = ops.emplace_back(std::move(spec)).kind;
    Source& source = suite.sources.emplace_back(
        ListedSource(SweepCases(kind, request.options, request.accepted)));
    source.generated = true;
    // A failure may need the cases before it.
    source.block = source.count;
    RepairUnderConstraints(source);
  }
  Variant& variant = request.variant;
  variant.declarations = WorkerLink(variant).Start().declarations;
  variant.claims.Add(variant.declarations);
  std::vector<const CaseKind*> kinds;
  for (const TemporaryOp& op : ops) kinds.push_back(&op.kind);
  variant.claims.where.CheckBearOn(kinds);
  Report report = RunSuite(suite, {variant},
                           {.seed = request.options.seed,
                            .cores = UsableCores(),
                            .full_sweeps = true,
                            .batch_cases = 1,
                            .shrink_seconds = request.shrink_seconds,
                            .corpus = StillValid(request.earlier),
                            .reason_to_stop = AfterManyDeaths()})
                      .report;
  if (request.probes_views && report.Conforms()) {
    const Source& source = suite.sources.front();
    std::string note =
        ProbeViews(source.draw_within(variant.claims.where)(0, source.count), variant);
    if (!note.empty()) report.notes.push_back(std::move(note));
  }
  for (FailureGroup& failure : report.failures) {
    failure.replay.clear();
    TrySaving(report, [&] {
      const Case test = ParseCase(failure.shrunk);
      if (!test.Describe().FitsWhole()) throw InputError("it is too large; try smaller sizes");
      const auto [folder, command] = request.prepare_folder(failure.shrunk, RunsOf(test));
      RunAgain(failure, variant, folder, runs);
      failure.replay = command;
    });
  }
  return report;
}

}  // namespace

Scalars ScalarsOf(const OpArguments::ByName<Setting>& settings) {
  Scalars scalars;
  for (const auto& [name, value] : settings) {
    const auto* whole = std::get_if<Shape>(&value);
    scalars[std::string(name)] =
        whole ? static_cast<double>(whole->at(0)) : std::get<double>(value);
  }
  return scalars;
}

Report RunSweep(SweepRequest request) {
  std::list<SavedRun> runs;
  Report report = Run(request, runs);
  for (const SavedRun& run : runs) {
    TrySaving(report, [&] { ExportStoredCase(run.op, run.inputs, run.actual, run.folder); });
  }
  return report;
}

}  // namespace opcert::python
