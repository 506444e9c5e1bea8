#pragma once

#include <malloc.h>

namespace opcert {

// Tensors come and go by the million, and fresh pages from the kernel cost more than the work.
// For a program's main, since it affects the whole process.
inline void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  // Each thread's arena keeps this much, and malloc_trim does not take it back.
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // Fast bins are merged before every large block is found, which costs more than they save.
  mallopt(M_MXFAST, 0);
}

}  // namespace opcert
