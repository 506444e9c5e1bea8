// Runs numbered tasks on several threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace opcert {

// Each thread calls make_state() once, then task(state, i) for the next free i. After a task
// throws, no more are started, and the first exception is thrown again here.
template <class MakeState, class Task>
void ParallelFor(int64_t jobs, int64_t tasks, MakeState make_state, Task task) {
  std::atomic<int64_t> next = 0;
  std::exception_ptr failure;
  std::once_flag failed;
  const auto work = [&] {
    try {
      auto state = make_state();
      for (int64_t i = next++; i < tasks; i = next++) task(state, i);
    } catch (...) {
      next = tasks;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int64_t i = 1; i < std::min(jobs, tasks); ++i) threads.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

// The same for task(i), which needs no state.
template <class Task>
void ParallelFor(int64_t jobs, int64_t tasks, Task task) {
  ParallelFor(
      jobs, tasks, [] { return 0; }, [&](int /*state*/, int64_t i) { task(i); });
}

}  // namespace opcert
