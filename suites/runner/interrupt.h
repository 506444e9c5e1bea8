// Signals that ask the program to stop. Work stops at its next wait for a worker. Work that never
// looks, such as a long oracle, is left behind: a watchdog delivers the results and ends the
// program.
#pragma once

#include <exception>
#include <functional>
#include <string>

namespace opcert {

inline constexpr int kInterruptedExit = 130;

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

// A second Ctrl-C ends the program at once.
void CatchInterrupts();
// In place of that, for a host that handles signals itself: `poll` says whether to stop.
void PollForInterrupts(bool (*poll)());
bool WasInterrupted();

// Calls `deliver` once, however `work` ends, and then throws what cut the work short. `stop` says
// in words what that was, and is empty if nothing did. The watchdog may call `deliver` while `work`
// is still running, so both must lock what they share. Calls do not nest.
void WorkThenDeliver(const std::function<void()>& work,
                     const std::function<void(const std::string& stop)>& deliver);

}  // namespace opcert
