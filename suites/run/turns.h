// Lets one job at a time use a device that is slow to switch between workers.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace opcert {

// A worker that has long been silent is compiling or starting, and leaves the device idle. So a
// turn lapses unless it is renewed.
class Turns {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Turns(Clock::duration term) : term_(term) {}

  class Holder {
   public:
    explicit Holder(Turns& turns) : turns_(turns) {}
    Holder(const Holder&) = delete;
    ~Holder();

    // Starts a term, at once if this holder still has the turn.
    void Take();

   private:
    Turns& turns_;
  };

 private:
  const Clock::duration term_;
  std::mutex mutex_;
  std::condition_variable freed_;
  const Holder* holder_ = nullptr;
  Clock::time_point lapses_;
};

}  // namespace opcert
