#pragma once

#include <malloc.h>

namespace opcert::worker {

// After a large case. glibc would keep its pages, in every worker of every job.
inline void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace opcert::worker
