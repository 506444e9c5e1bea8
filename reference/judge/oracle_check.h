// Compare holds the oracle to its multiprecision self before it reports a wrong element, which on a
// long sum takes a hundred times as long as the rest of the check.
#pragma once

#include <utility>

namespace opcert {

// While one lives, its thread leaves that out. It is for searches around a failure that has been
// through the check, and never for a verdict.
class WithoutOracleCheck {
 public:
  WithoutOracleCheck() : before_(std::exchange(active_, true)) {}
  WithoutOracleCheck(const WithoutOracleCheck&) = delete;
  WithoutOracleCheck& operator=(const WithoutOracleCheck&) = delete;
  ~WithoutOracleCheck() { active_ = before_; }

  static bool Active() { return active_; }

 private:
  static inline thread_local bool active_ = false;
  bool before_;
};

}  // namespace opcert
