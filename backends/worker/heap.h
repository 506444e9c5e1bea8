#pragma once

#include <malloc.h>
#include <sys/resource.h>

#include <cstdint>

namespace opcert::worker {

inline int64_t PagesTouched() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

// glibc otherwise keeps tens of megabytes of freed tensors in each process.
inline void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace opcert::worker
