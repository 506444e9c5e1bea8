// Puts the small blocks that a kernel takes with `new` against guard pages. The state is global,
// since the allocation functions that use it take no argument of ours.
#pragma once

#include <cstddef>

#include "backends/worker/protocol.h"

namespace opcert::worker {

// Blocks are guarded, on every thread, while one of these lives with `guards` set.
class GuardedHeap {
 public:
  GuardedHeap(bool guards, const Placement& placement);
  GuardedHeap(const GuardedHeap&) = delete;
  GuardedHeap& operator=(const GuardedHeap&) = delete;
  ~GuardedHeap();

  // Null unless the block is to be guarded, fits in a page, and a page is free.
  static void* Allocate(size_t bytes);
  // False if the block is not from Allocate.
  static bool Free(void* block);
  // Whether `address` is in a live block's guard. Safe in a signal handler.
  static bool Locate(const void* address, Fault& fault);

 private:
  bool guards_;
};

}  // namespace opcert::worker
