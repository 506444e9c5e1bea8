#include "generators/case/case_line.h"
#include "suites/bench/common.h"
#include "suites/run/memory_budget.h"
#include "suites/runner/judge.h"

namespace opcert {
namespace {

// Making and moving the tensors, timed on one variant. With weights that come at run time, packing
// them is part of the kernel's time.
double SecondsMoving(Case test, Means means, const Variant& variant) {
  if (test.params.FindKey("weights")) test.params.SetWord("weights", "runtime");
  Trial trial(std::move(test), means);
  trial.timed_runs = 1;
  Answer answer;
  const double seconds = Timed([&] { answer = WorkerLink(variant).Run(trial); });
  return seconds - 2 * answer.reply.steps.at(0).seconds.at(0);
}

// The seconds of a replay on every variant that are not the kernels' own.
void LargeCase(benchmark::State& state, const char* line) {
  std::vector<std::string> notes;
  const std::vector<Variant> variants = OpenBackends({"cpu"}, {}, notes);
  const Case test = ParseCase(line);
  MemoryBudget budget(0, UsableCores(), variants);
  const MemoryBudget::Grant grant(budget, test);
  while (state.KeepRunning()) {
    Trial trial(test, grant.means);
    double judging = 0;
    for (const Variant& variant : variants) {
      const Answer answer = WorkerLink(variant).Run(trial);
      Outcome outcome;
      judging += Timed([&] { outcome = Judge(trial, variant.claims, answer); });
      if (outcome.verdict != Verdict::kPass) return state.SkipWithError(outcome.message.c_str());
    }
    const double moving = SecondsMoving(test, grant.means, variants[0]);
    const auto count = static_cast<double>(variants.size());
    state.counters["variants"] = count;
    state.counters["moving_each"] = moving;
    state.counters["judging_all"] = judging;
    state.counters["harness_seconds"] = count * moving + judging;
  }
}

void Once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(LargeCase, mlp, "matmul x=4096x4096 w=4096x14336")->Apply(Once);
BENCHMARK_CAPTURE(LargeCase, head, "matmul type=f16 x=1x4096 w=4096x128256")->Apply(Once);
BENCHMARK_CAPTURE(LargeCase, prefill,
                  "attention type=bf16 x=1x32x8192x128 kv_heads=8 causal=top_left")
    ->Apply(Once);
BENCHMARK_CAPTURE(LargeCase, norm, "rms_norm x=32768x4096")->Apply(Once);

}  // namespace
}  // namespace opcert
