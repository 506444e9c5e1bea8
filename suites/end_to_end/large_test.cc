// Cases that are judged by regions, and the memory that a run may take.
#include <sched.h>
#include <sys/resource.h>

#include "generators/case/case_line.h"
#include "reference/tensor/layout.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/lab.h"
#include "suites/end_to_end/program.h"
#include "suites/runner/catalog.h"
#include "suites/runner/large/sample.h"

namespace opcert {
namespace {

// The least work for an output that is only sampled.
TEST(Large, AWrongTileIsFoundOutsideTheSample) {
  constexpr int64_t kSide = 8200;
  Trial trial(ParseCase("matmul type=f16 x=8200x1 w=1x8200"), {.threads = 2});
  const Variant variant = OpenBackend("correct", {.in_process = true}).at(0);
  Answer answer = WorkerLink(variant).Run(trial);
  const Outcome right = Judge(trial, variant.claims, answer);
  EXPECT_EQ(right.verdict, Verdict::kPass) << right.message;
  EXPECT_THAT(right.covered, HasSubstr("of the 67240000 elements of y judged in"));
  EXPECT_THAT(right.covered, testing::EndsWith("all scanned and projected"));
  EXPECT_LT(right.sensitivity->checked, 0.05);

  auto* y = reinterpret_cast<uint16_t*>(answer.reply.steps[0].outputs[0].data());
  for (int64_t row = 5003; row < 5007; ++row) {
    for (int64_t column = 3001; column < 3005; ++column) y[row * kSide + column] ^= 0x8000;
  }
  Evidence evidence;
  const Outcome wrong = Judge(trial, variant.claims, answer, &evidence);
  EXPECT_THAT(wrong.message, HasSubstr("; 16 of "));
  EXPECT_THAT(Explain(trial, variant, wrong, evidence, "opcert").where,
              HasSubstr("rows 5003 to 5006"));
}

TEST(Large, OneNanIsFoundOutsideTheSample) {
  constexpr int64_t kSide = 8200;
  Trial trial(ParseCase("matmul type=f16 x=8200x1 w=1x8200"), {.threads = 2});
  const Variant variant = OpenBackend("correct", {.in_process = true}).at(0);
  Answer answer = WorkerLink(variant).Run(trial);
  auto* y = reinterpret_cast<uint16_t*>(answer.reply.steps[0].outputs[0].data());
  y[5003 * kSide + 3001] = 0x7E00;
  const Value& result = trial.stages.front().Results()[0];
  for (const auto& [start, shape] : PlanRegions(result, Tiling(result), false, 0).regions) {
    ASSERT_FALSE(start[0] <= 5003 && 5003 < start[0] + shape[0] && start[1] <= 3001 &&
                 3001 < start[1] + shape[1]);
  }
  const Outcome wrong = Judge(trial, variant.claims, answer);
  EXPECT_EQ(wrong.verdict, Verdict::kFail);
  EXPECT_THAT(wrong.message, HasSubstr("y[5003,3001]"));
}

TEST_F(Program, WhatIsTooLargeIsRefusedWithTheReason) {
  EXPECT_EQ(Opcert("replay 'rms_norm x=2x1073741824' --backend correct"), 2);
  EXPECT_THAT(output, HasSubstr("the least part of it that can be judged alone takes"));
  EXPECT_EQ(Opcert("export 'rms_norm x=32768x4096' folder"), 2);
  EXPECT_THAT(output, HasSubstr("too large to hold whole"));
  EXPECT_FALSE(std::filesystem::exists(folder / "folder"));
}

TEST_F(Program, ACaseThatExceedsTheMemoryIsNamedAndTheOthersRun) {
  Save("cases.txt", "softmax x=2x3\nrms_norm x=32768x4096\nsoftmax x=300x1000\n");
  EXPECT_EQ(Opcert("run --suite cases.txt --backend correct:any_view --jobs 8 --memory 0.1875g "
                   "--json r.json"),
            2);
  EXPECT_THAT(output, HasSubstr("rms_norm x=32768x4096: the case needs --memory 10"));
  EXPECT_THAT(output, HasSubstr("--memory leaves room for 1 job"));
  EXPECT_EQ(Saved().Summary().passed, 2);
}

TEST_F(Program, WideDilationsManySequencesAndLongRowsTakeLittleMemory) {
  for (const char* line :
       {"conv2d x=1x3584x48x48 oc=1 k=3x3 dilation=24x24 pad=1,1,0,0", "min x=2097217",
        "top_k x=1600000 k=8", "ragged_attention q=2x256x64 keys=256 kv_heads=2 vdim=64 seqs=4000",
        ("paged_decode q=70000x1x2 pages=70000 page_size=4 kv_heads=1 vdim=2 max_pages=1 "
         "data=needles spans=mixed rerun=1 reuse=buffers"),
        "matmul_by_id x=1024x15x1 experts=17024 n=1 uses=16 repeats=1"}) {
    Save("cases.txt", line);
    const bool cpu_lacks_it = std::string_view(line).starts_with("ragged") ||
                              std::string_view(line).starts_with("matmul_by_id");
    // Each core would get a block of its own.
    const std::string run = "taskset -c " + std::to_string(sched_getcpu()) +
                            " ./opcert run --suite cases.txt --backend " +
                            (cpu_lacks_it ? "correct_library" : "cpu");
    const pid_t child = fork();
    if (child == 0) _exit(Shell(run));
    int status = -1;
    rusage usage = {};
    wait4(child, &status, 0, &usage);
    EXPECT_EQ(status, 0) << line;
    EXPECT_LT(usage.ru_maxrss >> 10, 120) << line;
  }
}

TEST(Large, ADiagnosisRunsNothingFarLargerThanItsCase) {
  const Variant variant = OpenBackend("correct_library", {.in_process = true}).at(0);
  int64_t spent = 0;
  Lab lab(variant, Clock::time_point::max(), spent);
  lab.KeepNear(ParseCase("conv1d x=1x2000x1 oc=4000 groups=2000 k=1"));
  EXPECT_EQ(lab.Run(ParseCase("conv1d x=1x2000x1 oc=4000 groups=1 k=1")).verdict,
            Verdict::kUnsupported);
  EXPECT_EQ(spent, 0);
  EXPECT_EQ(lab.Run(ParseCase("conv1d x=1x200x1 oc=400 groups=1 k=1")).verdict, Verdict::kPass);
}

TEST_F(Program, MemoryNeedsAUnitAndRoomForOneJob) {
  for (const char* size : {"500", "lots", "-1G", "0M", "1e30G", "5X"}) {
    EXPECT_EQ(Opcert(std::string("run --backend correct --memory=") + size), 2) << size;
    EXPECT_THAT(output, HasSubstr("--memory takes a size such as"));
  }
  EXPECT_EQ(Opcert("run --backend correct:any_view --memory 10M"), 2);
  EXPECT_THAT(output, HasSubstr("--memory must be at least 172M"));
  EXPECT_EQ(Opcert("run --backend correct:any_view --memory 172M --op softmax --cases 5"), 0);
}

TEST_F(Program, FailFastStopsAtTheFirstFailureAndExplainsIt) {
  const std::string run =
      "run --backend faulty:eps_outside_root --op rms_norm --jobs 1 --json r.json";
  EXPECT_EQ(Opcert(run + " --fail-fast"), 1);
  EXPECT_THAT(output, HasSubstr("stopped at the first failure"));
  const Report report = Saved();
  EXPECT_LT(report.Summary().checks, 200);
  EXPECT_THAT(report.failures.at(0).shrunk, testing::StartsWith("rms_norm x=1 "));
  EXPECT_EQ(Opcert("run --backend correct:any_view --op softmax --cases 50 --fail-fast"), 0);
}

}  // namespace
}  // namespace opcert
