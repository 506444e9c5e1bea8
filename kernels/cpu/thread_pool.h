// Splits a range of independent tasks over threads. No result depends on the split.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace opcert::kernels::cpu {

class ThreadPool {
 public:
  // The caller is one of the threads.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int Threads() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls body(begin, end, part), with part below Threads(). `work` is that of all the tasks, in
  // multiply-adds or the like. The body must not throw.
  template <class Body>
  void Split(int64_t tasks, int64_t work, Body body) {
    const auto parts = static_cast<int>(std::min<int64_t>({Threads(), tasks, work / kPartWork}));
    if (parts <= 1) return body(int64_t{0}, tasks, 0);
    Run(parts, [&](int part) { body(tasks * part / parts, tasks * (part + 1) / parts, part); });
  }

 private:
  // Low, so that small cases test the split too. The caller takes any part that nobody has started.
  static constexpr int64_t kPartWork = 2048;

  void Run(int parts, std::function<void(int)> job);
  void TakeParts(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  std::function<void(int)> job_;
  int unstarted_ = 0;
  int unfinished_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace opcert::kernels::cpu
