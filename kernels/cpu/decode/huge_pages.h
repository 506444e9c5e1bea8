#pragma once

#include <sys/mman.h>

#include "kernels/cpu/buffer.h"

namespace opcert::kernels::cpu {

// For weights that are streamed, which would otherwise wait for the page tables every 4 KB. The
// system may decline.
inline std::byte* ReserveOnHugePages(Buffer& buffer, int64_t bytes) {
  constexpr int64_t kHugePage = 2 << 20;
  auto* memory = buffer.Reserve<std::byte>(bytes);
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % kHugePage);
  const int64_t length = (bytes - skipped) / kHugePage * kHugePage;
  if (length > 0) madvise(memory + skipped, length, MADV_HUGEPAGE);
  return memory;
}

}  // namespace opcert::kernels::cpu
