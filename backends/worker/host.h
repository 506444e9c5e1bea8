// The harness's side of opcert_host: it records what a backend says during a callback.
#pragma once

#include "backends/worker/guarded_memory.h"

namespace opcert::worker {

struct Host : opcert_host {
  explicit Host(std::string device_name);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  std::string chosen_device;
  GuardedMemory memory;
  Placement placement;
  Settings variants;
  Settings declarations;
  std::string reason;
  std::vector<std::vector<int64_t>> shapes;
};

// The value of a setting as a number.
double NumberIn(const Settings& settings, std::string_view name, double fallback);

}  // namespace opcert::worker
