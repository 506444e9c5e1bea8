#include "suites/runner/interrupt.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include "suites/report/text.h"

namespace opcert {
namespace {

constexpr std::chrono::milliseconds kTimeToStop(700);
constexpr std::chrono::milliseconds kEcho(20);
// Delivery itself can block, on a pipe that nobody reads.
constexpr unsigned kSecondsToDeliver = 10;

// A signal handler takes no argument of ours, so this state is global.
struct {
  std::atomic<bool> interrupted;
  std::atomic<bool (*)()> poll;
  sem_t signalled;
  std::mutex delivering;  // For `deliver` too.
  const std::function<void(const std::string&)>* deliver = nullptr;
} state;

void OnInterrupt(int /*signal*/) {
  state.interrupted = true;
  sem_post(&state.signalled);
}

void Watch() {
  while (sem_wait(&state.signalled) != 0) {
  }
  std::signal(SIGALRM, [](int) { _exit(kInterruptedExit); });
  alarm(kSecondsToDeliver);
  // A second key press ends the program at once, but `timeout` sends one signal twice.
  std::this_thread::sleep_for(kEcho);
  for (const int signal : {SIGINT, SIGQUIT}) std::signal(signal, SIG_DFL);
  std::this_thread::sleep_for(kTimeToStop - kEcho);
  const std::lock_guard lock(state.delivering);
  try {
    if (state.deliver) (*state.deliver)(Interrupted().what());
  } catch (const std::exception& error) {
    Complain(ErrorText(error));
  }
  Complain(Interrupted().what());
  // Nothing is unwound, since the work that is left behind still uses it. Workers end with their
  // pipes.
  _exit(kInterruptedExit);
}

}  // namespace

void CatchInterrupts() {
  sem_init(&state.signalled, 0, 0);
  std::thread(Watch).detach();
  // The last three are how batch systems warn of a limit.
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGXCPU, SIGUSR1, SIGUSR2}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = OnInterrupt;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

void PollForInterrupts(bool (*poll)()) { state.poll = poll; }

bool WasInterrupted() {
  const auto poll = state.poll.load();
  return state.interrupted || (poll && poll());
}

void WorkThenDeliver(const std::function<void()>& work,
                     const std::function<void(const std::string& stop)>& deliver) {
  std::unique_lock lock(state.delivering);
  state.deliver = &deliver;
  lock.unlock();
  std::exception_ptr thrown;
  std::string stop;
  try {
    work();
  } catch (const std::exception& error) {
    thrown = std::current_exception();
    stop = ErrorText(error);
  }
  // Whatever else went wrong may have been the signal's doing.
  if (WasInterrupted()) {
    thrown = std::make_exception_ptr(Interrupted());
    stop = Interrupted().what();
  }
  lock.lock();
  state.deliver = nullptr;
  deliver(stop);
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace opcert
