#pragma once

#include <malloc.h>

namespace opcert::worker {

// glibc otherwise keeps tens of megabytes of freed tensors in each process.
inline void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace opcert::worker
