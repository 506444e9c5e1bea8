#include "suites/report/sanitizer_log.h"

#include <gmock/gmock.h>

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kError = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x60";
constexpr const char* kSummary = "SUMMARY: AddressSanitizer: heap-buffer-overflow k.c:3 in f";

std::string AsanLog(int frames) {
  std::string log = std::string(20'000, '.') + "\n=====\n" + kError + "\nREAD of size 4\n";
  for (int i = 0; i < frames; ++i) log += "    #" + std::to_string(i) + " in f\n";
  return log + "\n0x60 is located 0 bytes after it\nallocated here:\n    #0 in malloc\n\n" +
         kSummary + "\nShadow bytes around the buggy address:\n  Right alloca redzone: cb\n";
}

TEST(SanitizerLog, KeepsTheFindingOfAReportOfAnyLength) {
  for (const int frames : {5, 10'000}) {
    const std::string whole = AsanLog(frames);
    std::string log;
    for (size_t at = 0; at < whole.size(); at += 777) {
      log += whole.substr(at, 777);
      TrimLog(1000, log);
      ASSERT_LE(log.size(), 2000);
    }
    EXPECT_THAT(SanitizerFinding(log),
                ElementsAre(kError, "READ of size 4", "#0 in f", "#1 in f", "#2 in f", "#3 in f",
                            "0x60 is located 0 bytes after it", kSummary));
    EXPECT_EQ(SanitizerSummary(log), "AddressSanitizer: heap-buffer-overflow k.c:3 in f");
  }
}

TEST(SanitizerLog, ShowsTheLastOfUbsansFindings) {
  const std::string log = "k.c:1:2: runtime error: shift\nk.c:9:2: runtime error: overflow\n";
  EXPECT_THAT(SanitizerFinding(log), ElementsAre("k.c:9:2: runtime error: overflow"));
  EXPECT_EQ(SanitizerSummary(log), "");
}

TEST(SanitizerLog, LeavesOtherOutputItsEnd) {
  std::string log = "ERROR: no device\nSUMMARY: it failed\n";
  EXPECT_THAT(SanitizerFinding(log), IsEmpty());
  TrimLog(7, log);
  EXPECT_EQ(log, "failed\n");
}

}  // namespace
}  // namespace opcert
