#include "suites/run/turns.h"

namespace opcert {

Turns::Holder::~Holder() {
  const std::lock_guard lock(turns_.mutex_);
  if (turns_.holder_ != this) return;
  turns_.holder_ = nullptr;
  turns_.freed_.notify_one();
}

void Turns::Holder::Take() {
  std::unique_lock lock(turns_.mutex_);
  while (turns_.holder_ && turns_.holder_ != this && Clock::now() < turns_.lapses_) {
    turns_.freed_.wait_until(lock, Clock::time_point(turns_.lapses_));
  }
  turns_.holder_ = this;
  turns_.lapses_ = Clock::now() + turns_.term_;
}

}  // namespace opcert
