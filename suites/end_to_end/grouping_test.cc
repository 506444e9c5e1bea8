#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::Field;
using testing::SizeIs;

TEST_F(Program, AFaultWithSeveralSmallestCasesIsOneGroupThatListsThem) {
  ASSERT_EQ(Opcert("run --backend faulty:pads_transposed --op conv2d --cases 250 --json r.json"),
            1);
  const Report report = Saved();
  ASSERT_THAT(report.failures, SizeIs(1)) << output;
  ASSERT_FALSE(report.failures[0].also.empty()) << output;
  for (const std::string& line : report.failures[0].also) {
    EXPECT_EQ(Opcert("replay --backend faulty:pads_transposed " + ShellWord(line)), 1) << output;
  }
}

TEST_F(Program, AFaultAlongRowsAndAlongColumnsIsOneGroup) {
  for (const char* fault : {"pad_wraps_by_remainder", "resize_cubic_ignores_scale"}) {
    ASSERT_EQ(Opcert(std::string("run --op pad --op resize --cases 100 --seed 1 --json r.json "
                                 "--backend faulty_library:") +
                     fault),
              1);
    ASSERT_THAT(Saved().failures, SizeIs(1)) << output;
    EXPECT_FALSE(Saved().failures[0].also.empty()) << output;
  }
}

TEST_F(Program, ASlightFaultInEveryCaseDoesNotHideANan) {
  const std::string run = "run --op softmax --cases 100 --json r.json --backend faulty:";
  ASSERT_EQ(Opcert(run + "softmax_in_f16+softmax_without_maximum"), 1);
  const Report report = Saved();
  EXPECT_THAT(report.failures, SizeIs(2)) << output;
  EXPECT_THAT(report.failures, Contains(Field(&FailureGroup::message, HasSubstr("got nan"))));
}

TEST_F(Program, TwoFaultsThatEachNeedTheirOwnDataStayApart) {
  const std::string run = "run --op quant_params --json r.json --backend faulty:";
  ASSERT_EQ(Opcert(run + "range_without_zero+zero_range_scale+range_misses_tail"), 1);
  EXPECT_THAT(Saved().failures, SizeIs(3)) << output;
}

}  // namespace
}  // namespace opcert
