// The flags that spread work over cores and machines.
#pragma once

#include "suites/cli/command.h"
#include "suites/run/run.h"

namespace opcert {

class ScheduleFlags {
 public:
  Options Declare();
  // Throws InputError for a bad --shard.
  void Apply(RunOptions& options) const;

 private:
  int64_t jobs_ = 0;
  bool take_turns_ = false;
  ByteSize memory_;
  std::string shard_ = "1/1";
};

}  // namespace opcert
