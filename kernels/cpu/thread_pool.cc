#include "kernels/cpu/thread_pool.h"

namespace opcert::kernels::cpu {

ThreadPool::ThreadPool(int threads) {
  for (int i = 1; i < threads; ++i) {
    workers_.emplace_back([this] {
      std::unique_lock lock(mutex_);
      while (!closing_) {
        posted_.wait(lock, [this] { return closing_ || unstarted_ > 0; });
        TakeParts(lock);
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  posted_.notify_all();
}

void ThreadPool::Run(int parts, std::function<void(int)> job) {
  std::unique_lock lock(mutex_);
  job_ = std::move(job);
  unstarted_ = unfinished_ = parts;
  posted_.notify_all();
  TakeParts(lock);
  finished_.wait(lock, [this] { return unfinished_ == 0; });
}

void ThreadPool::TakeParts(std::unique_lock<std::mutex>& lock) {
  while (unstarted_ > 0) {
    const int part = --unstarted_;
    lock.unlock();
    job_(part);
    lock.lock();
    if (--unfinished_ == 0) finished_.notify_one();
  }
}

}  // namespace opcert::kernels::cpu
