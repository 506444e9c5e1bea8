#include "suites/cli/schedule_flags.h"

#include <sched.h>

#include <charconv>

#include "reference/input_error.h"

namespace opcert {

Options ScheduleFlags::Declare() {
  return {{"--jobs", "N", "Cores to use (all)", &jobs_},
          {"--shard", "I/N", "Run only part I of N, counting from 1", &shard_}};
}

void ScheduleFlags::Apply(RunOptions& options) const {
  cpu_set_t cores;
  const bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
  options.jobs = jobs_ > 0 ? jobs_ : known ? CPU_COUNT(&cores) : 1;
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
