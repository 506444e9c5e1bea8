#include "suites/runner/interrupt.h"

#include <atomic>
#include <csignal>

namespace opcert {
namespace {

// A signal handler takes no argument of ours, so this flag is global.
std::atomic<bool> interrupted;

}  // namespace

void CatchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags |= SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
}

bool WasInterrupted() { return interrupted; }

}  // namespace opcert
