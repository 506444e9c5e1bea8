#include "suites/run/turns.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

namespace opcert {
namespace {

TEST(Turns, OneJobHasTheTurnHoweverOftenItRenewsIt) {
  Turns turns(std::chrono::hours(1));
  std::atomic<int> inside = 0;
  std::atomic<int> alone = 0;
  const auto work = [&] {
    for (int batch = 0; batch < 5; ++batch) {
      Turns::Holder turn(turns);
      turn.Take();
      alone += ++inside == 1;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      turn.Take();
      alone += --inside == 0;
    }
  };
  std::vector<std::jthread> jobs(4);
  for (std::jthread& job : jobs) job = std::jthread(work);
  jobs.clear();
  EXPECT_EQ(alone, 4 * 5 * 2);
}

TEST(Turns, ASilentJobLosesTheTurnAtTheEndOfItsTerm) {
  constexpr std::chrono::milliseconds kTerm(5);
  Turns turns(kTerm);
  Turns::Holder silent(turns);
  Turns::Holder waiting(turns);
  const Turns::Clock::time_point start = Turns::Clock::now();
  silent.Take();
  waiting.Take();
  silent.Take();
  EXPECT_GE(Turns::Clock::now() - start, 2 * kTerm);
}

}  // namespace
}  // namespace opcert
