#include <sched.h>

#include "generators/case/case_line.h"
#include "suites/bench/common.h"
#include "suites/bench/fma_peak.h"
#include "suites/bench/textbook.h"
#include "suites/run/run.h"

namespace opcert {
namespace {

// On signed random data the oracle forms three sums for each output: the value, and two for its
// tolerance. `of_peak` counts all three, and `times_loops` sets them against loops that form one.
void Oracle(benchmark::State& state, const char* line) {
  const Case test = ParseCase(line);
  Stage stage(test, nullptr);
  const Textbook<double> textbook(stage);
  const auto expect = [&] {
    Expectation(Define(test.Definition(), stage.params, stage.signature), stage.inputs).Allow({});
  };
  expect();
  while (state.KeepRunning()) {
    const double loops = Timed([&] { benchmark::DoNotOptimize(textbook.Run()); });
    const double oracle = Timed(expect);
    const double peak = MeasureFmaPeak();
    state.counters["times_loops"] = loops / oracle;
    state.counters["of_peak"] = 3 * 2 * static_cast<double>(stage.signature.work) / oracle / peak;
    state.counters["peak_gflops"] = peak / 1e9;
  }
}
BENCHMARK_CAPTURE(Oracle, conv_128x28x28, "conv2d x=1x128x28x28 oc=128 k=3 pad=1")
    ->Apply(MedianOfFive);
BENCHMARK_CAPTURE(Oracle, conv_256x56x56, "conv2d x=1x256x56x56 oc=128 k=3 pad=1")
    ->Apply(MedianOfFive);
BENCHMARK_CAPTURE(Oracle, fully_connected, "fully_connected x=784x1152 oc=128")
    ->Apply(MedianOfFive);

double QuickSeconds(const Variant& variant, int64_t jobs) {
  const Report report = RunSuite(LoadSuite("quick", {}), {variant}, {.jobs = jobs}).report;
  if (!report.Conforms()) throw std::runtime_error("quick fails on " + variant.Label());
  return report.seconds;
}

void Isolation(benchmark::State& state) {
  const Variant isolated = BestVariant("cpu");
  const Variant in_process = BestVariant("cpu", {.in_process = true});
  while (state.KeepRunning()) {
    state.counters["of_in_process"] = QuickSeconds(in_process, 1) / QuickSeconds(isolated, 1);
  }
}
BENCHMARK(Isolation)->Apply(MedianOfFive);

void Jobs(benchmark::State& state) {
  const Variant variant = BestVariant("cpu");
  while (state.KeepRunning()) {
    state.counters["times_one_job"] =
        QuickSeconds(variant, 1) / QuickSeconds(variant, state.range(0));
  }
}
BENCHMARK(Jobs)->Apply(MedianOfFive)->Apply([](benchmark::internal::Benchmark* benchmark) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int jobs = 2; jobs <= std::max(2, CPU_COUNT(&cores)); jobs *= 2) benchmark->Arg(jobs);
});

// Their way is spared the making of inputs, which ours is charged for.
void WholeChecks(benchmark::State& state, const char* suite) {
  std::vector<Case> cases = CasesOf(suite);
  std::erase_if(cases, [](const Case& test) {
    const Signature signature = test.Describe();
    return !signature.FindInput("w") || signature.inputs[1].type != ElementType::kF32 ||
           signature.work < 1'000'000 || signature.work > 500'000'000;
  });
  const Variant isolated = BestVariant("cpu");
  const Variant in_process = BestVariant("cpu", {.in_process = true});
  WorkerLink our_link(isolated);
  WorkerLink their_link(in_process);
  our_link.Start();
  their_link.Start();
  while (state.KeepRunning()) {
    double ours = 0;
    double theirs = 0;
    for (size_t i = 0; i < cases.size(); i += 1 + cases.size() / 64) {
      ours += Timed([&] {
        Trial trial(cases[i]);
        if (Check(trial, our_link).Failed()) state.SkipWithError("a case fails");
      });
      const Trial trial(cases[i]);
      const Textbook<float> textbook(trial.stages.front());
      Batch batch;
      batch.Add(trial);
      theirs += Timed([&] {
        const std::string output = their_link.Run(batch)[0].reply.steps[0].outputs[0];
        const auto* actual = reinterpret_cast<const float*>(output.data());
        float worst = 0;
        for (const float expected : textbook.Run())
          worst = std::max(worst, std::abs(*actual++ - expected));
        benchmark::DoNotOptimize(worst);
      });
    }
    state.counters["times_their_way"] = theirs / ours;
    state.counters["shapes"] = static_cast<double>(cases.size());
  }
}
BENCHMARK_CAPTURE(WholeChecks, mnn, "mnn")->Apply(MedianOfFive);
BENCHMARK_CAPTURE(WholeChecks, mace, "mace")->Apply(MedianOfFive);

}  // namespace
}  // namespace opcert
