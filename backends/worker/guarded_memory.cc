#include "backends/worker/guarded_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>

#include "backends/worker/heap.h"

namespace opcert::worker {
namespace {

// A multiple of every page size in use.
constexpr size_t kGuardBytes = size_t{1} << 16;
constexpr size_t kCanaryBytes = 2048;
constexpr size_t kLargestPooled = size_t{1} << 21;

// The first byte that is not `value`, or null.
const char* FindOther(const char* begin, size_t bytes, uint8_t value) {
  if (bytes == 0) return nullptr;
  const auto byte = static_cast<char>(value);
  if (begin[0] == byte && std::memcmp(begin, begin + 1, bytes - 1) == 0) return nullptr;
  return std::find_if(begin, begin + bytes, [&](char c) { return c != byte; });
}

size_t PageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
char* PageStart(char* address) {
  return address - reinterpret_cast<uintptr_t>(address) % PageBytes();
}

}  // namespace

GuardedMemory::~GuardedMemory() {
  Release(0);
  for (const Mapping mapping : pool_) Unmap(mapping);
}

GuardedMemory::Mapping GuardedMemory::MapGuards(size_t bytes) {
  void* base =
      mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<char*>(base) + kGuardBytes, bytes};
}

GuardedMemory::Mapping GuardedMemory::Map(size_t bytes) {
  if (bytes > SIZE_MAX / 4) throw std::bad_alloc();
  bytes = bytes <= kLargestPooled ? std::bit_ceil(std::max(bytes, kGuardBytes))
                                  : (bytes / kGuardBytes + 1) * kGuardBytes;
  const auto pooled = std::find_if(pool_.rbegin(), pool_.rend(),
                                   [&](Mapping mapping) { return mapping.bytes == bytes; });
  if (pooled != pool_.rend()) {
    const Mapping mapping = *pooled;
    pool_.erase(std::next(pooled).base());
    return mapping;
  }
  const Mapping mapping = MapGuards(bytes);
  if (mprotect(mapping.begin, bytes, PROT_READ | PROT_WRITE) != 0) {
    Unmap(mapping);
    throw std::bad_alloc();
  }
  // Filling a gigabyte of small pages takes longer than making its values.
  if (bytes > 16 * kLargestPooled) madvise(mapping.begin, bytes, MADV_HUGEPAGE);
  return mapping;
}

void GuardedMemory::Unmap(Mapping mapping) {
  munmap(mapping.begin - kGuardBytes, mapping.bytes + 2 * kGuardBytes);
}

char* GuardedMemory::Allocate(const Spec& spec) {
  if (spec.bytes > SIZE_MAX / 4) throw std::bad_alloc();
  const auto bytes = static_cast<size_t>(spec.bytes);
  const Mapping mapping = Map(bytes + spec.over_read + spec.alignment + spec.skew + 64);
  size_t offset = spec.skew;
  if (!spec.guard_before) {
    const size_t last = mapping.bytes - spec.over_read - bytes - spec.skew;
    offset += last - last % spec.alignment;
  }
  const Buffer& buffer = live_.emplace_back(
      Buffer{mapping, mapping.begin + offset, bytes, std::min(offset, kCanaryBytes),
             std::min(mapping.bytes - offset - bytes, kCanaryBytes + spec.over_read), spec.canary,
             std::string(spec.name)});
  std::memset(buffer.data - buffer.canary_before, spec.canary, buffer.canary_before);
  std::memset(buffer.data + buffer.bytes, spec.canary, buffer.canary_after);
  return buffer.data;
}

char* GuardedMemory::Reserve(const Spec& spec, uint64_t before) {
  if (before + spec.bytes > SIZE_MAX / 4) throw std::bad_alloc();
  const auto bytes = static_cast<size_t>(spec.bytes);
  const size_t offset = (before / kGuardBytes + 1) * kGuardBytes + spec.skew;
  // Too large to be pooled with the mappings that have memory.
  const Mapping mapping = MapGuards(offset + bytes + spec.over_read + kLargestPooled);
  live_.push_back({mapping, mapping.begin + offset, bytes, 0, 0, 0, std::string(spec.name)});
  return live_.back().data;
}

bool GuardedMemory::ReservingIsFree() {
  static const bool kFree = [] {
    constexpr size_t kTrialBytes = size_t{1} << 30;
    constexpr int64_t kFewPages = 256;
    const int64_t before = PagesTouched();
    Unmap(MapGuards(kTrialBytes));
    return PagesTouched() - before < kFewPages;
  }();
  return kFree;
}

std::span<char> GuardedMemory::Open(char* begin, size_t bytes) {
  const std::span<char> pages(PageStart(begin), PageStart(begin + bytes - 1) + PageBytes());
  if (mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  return pages;
}

bool GuardedMemory::GiveBack(char* begin, size_t bytes) {
  // A pooled mapping keeps its pages, which a driver may have pinned.
  if (bytes <= kLargestPooled) return false;
  char* first = PageStart(begin - 1) + PageBytes();
  return madvise(first, PageStart(begin + bytes) - first, MADV_DONTNEED) == 0;
}

void GuardedMemory::Release(size_t keep) {
  for (; live_.size() > keep; live_.pop_back()) {
    const Mapping mapping = live_.back().mapping;
    if (mapping.bytes <= kLargestPooled) {
      pool_.push_back(mapping);
    } else {
      Unmap(mapping);
    }
  }
}

void GuardedMemory::DropLargeSpares() {
  const auto large = std::stable_partition(
      pool_.begin(), pool_.end(), [](Mapping mapping) { return mapping.bytes <= 2 * kGuardBytes; });
  std::for_each(large, pool_.end(), Unmap);
  pool_.erase(large, pool_.end());
}

std::string GuardedMemory::CheckCanaries() const {
  for (const Buffer& buffer : live_) {
    const char* end = buffer.data + buffer.bytes;
    if (const char* hit = FindOther(end, buffer.canary_after, buffer.canary)) {
      return "wrote past the end of " + buffer.name + ", at byte " +
             std::to_string(hit - buffer.data) + " of " + std::to_string(buffer.bytes);
    }
    const char* start = buffer.data - buffer.canary_before;
    if (const char* hit = FindOther(start, buffer.canary_before, buffer.canary)) {
      return "wrote before the start of " + buffer.name + ", at byte " +
             std::to_string(hit - buffer.data);
    }
  }
  return {};
}

bool GuardedMemory::Locate(const void* address, Fault& fault) const {
  const auto at = reinterpret_cast<uintptr_t>(address);
  for (const Buffer& buffer : live_) {
    const auto begin = reinterpret_cast<uintptr_t>(buffer.mapping.begin);
    if (at + kGuardBytes < begin || at >= begin + buffer.mapping.bytes + kGuardBytes) continue;
    fault.offset = static_cast<int64_t>(at) - reinterpret_cast<intptr_t>(buffer.data);
    fault.bytes = buffer.bytes;
    buffer.name.copy(fault.buffer, sizeof fault.buffer - 1);
    return true;
  }
  return false;
}

}  // namespace opcert::worker
