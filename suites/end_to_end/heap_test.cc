#include "suites/end_to_end/program.h"

namespace opcert {
namespace {

class OwnHeap : public Program {
 protected:
  int Sweep(const std::string& variant) {
    return Opcert("run --op relu --type f32 --cases 100 --backend " + Plugin(variant));
  }

  static std::string Plugin(const std::string& variant) {
    const std::filesystem::path build = LibraryDirectory().parent_path().parent_path();
    return ShellWord((build / "tests/heap.so").string() + ":" + variant);
  }
};

TEST_F(OwnHeap, ASoundKernelPasses) { EXPECT_EQ(Sweep("sound"), 0) << output; }

TEST_F(OwnHeap, AReadPastABlockIsCaught) {
  ASSERT_EQ(Sweep("past"), 1) << output;
  Opcert("replay 'relu x=4' --backend " + Plugin("past"));
  EXPECT_THAT(
      output,
      HasSubstr("memory: read or wrote past the end of a block from new, at byte 16 of 16"));
}

TEST_F(OwnHeap, AReadBeforeABlockIsCaught) {
  ASSERT_EQ(Sweep("before"), 1) << output;
  Opcert("replay 'relu x=1 guard=before' --backend " + Plugin("before"));
  EXPECT_THAT(output, HasSubstr("before the start of a block from new, at byte -4 of 4"));
}

TEST_F(OwnHeap, AnUnsetElementDoesNotPassForZero) {
  EXPECT_EQ(Opcert("replay 'relu x=2 values.x=-1,1' --backend " + Plugin("unset")), 1) << output;
  EXPECT_EQ(Opcert("replay 'relu x=2 values.x=-1,1' --backend " + Plugin("sound")), 0) << output;
}

TEST_F(OwnHeap, WithoutTheDeclarationItIsNotGuarded) {
  Opcert("replay 'relu x=4 guard=before' --backend " + Plugin("undeclared"));
  EXPECT_THAT(output, HasSubstr("heap:undeclared"));
  EXPECT_THAT(output, Not(HasSubstr("a block from new")));
}

}  // namespace
}  // namespace opcert
