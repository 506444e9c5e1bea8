#include "suites/cli/schedule_flags.h"

#include <charconv>

#include "reference/input_error.h"
#include "suites/run/memory_budget.h"

namespace opcert {

Options ScheduleFlags::Declare() {
  return {{"--jobs", "N", "Cores to use (all)", &jobs_},
          {"--take-turns", "", "Let one job at a time use the backend, which suits a GPU",
           &take_turns_},
          {"--memory", "SIZE", "The most for opcert and its workers to hold, as in 2G", &memory_},
          {"--shard", "I/N", "Run only part I of N, counting from 1", &shard_}};
}

void ScheduleFlags::Apply(RunOptions& options) const {
  options.jobs = jobs_ > 0 ? jobs_ : UsableCores();
  options.take_turns = take_turns_;
  options.memory = memory_.bytes;
  const char* end = shard_.data() + shard_.size();
  const auto index = std::from_chars(shard_.data(), end, options.shard);
  const auto count = std::from_chars(std::min(index.ptr + 1, end), end, options.shards);
  if (index.ec != std::errc() || *index.ptr != '/' || count.ec != std::errc() || count.ptr != end ||
      options.shard < 1 || options.shard > options.shards) {
    throw InputError(
        fmt::format("--shard takes I/N with I from 1 to N, as in 2/4, not '{}'", shard_));
  }
}

}  // namespace opcert
