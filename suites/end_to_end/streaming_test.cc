// Large cases, whose tensors travel in parts.
#include "generators/case/case_line.h"
#include "suites/end_to_end/program.h"
#include "suites/runner/catalog.h"
#include "suites/runner/judge.h"

namespace opcert {
namespace {

// Two parts of x, for little work.
constexpr const char* kLarge = "fully_connected x=33000x64 oc=3";

std::vector<std::string> OutputsOf(const Answer& answer) {
  EXPECT_EQ(answer.reply.status, OPCERT_OK) << answer.reply.reason;
  EXPECT_FALSE(answer.death) << answer.cause_of_death;
  std::vector<std::string> outputs;
  for (const worker::StepResult& step : answer.reply.steps) {
    outputs.insert(outputs.end(), step.outputs.begin(), step.outputs.end());
    EXPECT_TRUE(step.changed_outputs.empty());
  }
  return outputs;
}

TEST(Streaming, GivesWhatOneFrameGives) {
  const Trial small(ParseCase("softmax x=2x3"));
  for (const bool in_process : {false, true}) {
    const Variant variant = OpenBackend("correct:any_view", {.in_process = in_process}).at(0);
    WorkerLink link(variant);
    for (const char* line :
         {"rms_norm x=300x1001 rerun=1", "add_rms_norm type=f16 x=601x1001 reuse=constants",
          "add_rms_norm x=301x1001 view_y=x view_residual=far32 repeat=2",
          "bias_gelu x=3x701x1001 view_x=sliced view_y=permuted",
          "maxpool2d x=1x3x500x501 k=2 layout=nc4hw4"}) {
      Trial trial(ParseCase(line), {.threads = 2});
      Batch batch;
      batch.Add(small);
      batch.Add(trial);
      batch.Add(small);
      EXPECT_LT(batch.Frames(0, 3).size(), 4096) << line;
      batch.Add(trial.Request(), trial.Weight());
      const std::vector<Answer> answers = link.Run(batch);
      EXPECT_TRUE(OutputsOf(answers[1]) == OutputsOf(answers[3])) << line;
      EXPECT_EQ(OutputsOf(answers[0]), OutputsOf(answers[2]));
    }
  }
}

class LargeCase : public Program {
 protected:
  int Replay(const std::string& line, const std::string& flags) {
    return Opcert("replay '" + line + "' --backend " + flags);
  }
};

TEST_F(LargeCase, IsCheckedAsASmallOneIs) {
  EXPECT_EQ(Replay(kLarge, "./broken.so:sound --launcher env"), 0) << output;
  EXPECT_EQ(Replay(kLarge, "./broken.so:modifies"), 1);
  EXPECT_THAT(output, HasSubstr("changed its input x"));
  EXPECT_EQ(Replay(kLarge, "./broken.so:over_read"), 1);
  EXPECT_THAT(output, HasSubstr("past the end of x"));
  EXPECT_EQ(Replay(kLarge + std::string(" repeat=2"), "./broken.so:unsteady"), 1);
  EXPECT_THAT(output, HasSubstr("on the same inputs"));
}

TEST_F(LargeCase, GoesWholeToAWorkerOfRelease1) {
  // Its Welcome ends before the revision, and it never asks for a part.
  Save("old.py", R"(import struct, subprocess, sys
source = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE).stdout
while header := source.read(16):
    magic, tag, length = struct.unpack("<IIQ", header)
    assert tag < 8
    payload = source.read(length)[: length - 4 * (tag == 1)]
    sys.stdout.buffer.write(struct.pack("<IIQ", magic, tag, len(payload)) + payload)
    sys.stdout.flush()
)");
  const std::string old = "./broken.so:sound --launcher 'python3 old.py'";
  EXPECT_EQ(Replay(kLarge, old), 0) << output;
  Replay("fully_connected x=2x2 oc=2 reuse=buffers", old);
  EXPECT_THAT(output, HasSubstr("the worker is of an older release"));
}

}  // namespace
}  // namespace opcert
