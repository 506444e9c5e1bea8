#include "backends/worker/guarded_heap.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <string_view>

// Null unless AddressSanitizer is loaded.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, size_t);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace opcert::worker {
namespace {

// A kernel that overruns a large block overruns a small one too, so a megabyte is enough.
constexpr size_t kHeapSlots = 256;
constexpr size_t kBlockAlignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

struct HeapBlock {
  char* data = nullptr;  // Null while the slot is free.
  size_t bytes = 0;
};

// A slot is a page, and half of the guard page on each side of it.
struct Slots {
  std::atomic<bool> active = false;
  std::atomic<char*> begin = nullptr;
  size_t page = 0;
  size_t opened = 0;
  Placement placement;
  std::array<HeapBlock, kHeapSlots> blocks;
  std::mutex mutex;

  // kHeapSlots or more if there is none.
  size_t At(const void* address) const {
    const char* first = begin;
    if (!first) return kHeapSlots;
    return (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(first + page / 2)) /
           (2 * page);
  }

  // Null if the system has no memory for it.
  char* PageOf(size_t slot) {
    if (!begin) {
      void* all =
          mmap(nullptr, (2 * kHeapSlots + 1) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (all == MAP_FAILED) return nullptr;
      begin = static_cast<char*>(all);
    }
    char* start = begin + (2 * slot + 1) * page;
    if (slot == opened) {
      if (mprotect(start, page, PROT_READ | PROT_WRITE) != 0) return nullptr;
      ++opened;
    }
    return start;
  }
};

constinit Slots heap_slots;

}  // namespace

GuardedHeap::GuardedHeap(bool guards, const Placement& placement) : guards_(guards) {
  if (!guards_) return;
  const std::lock_guard lock(heap_slots.mutex);
  if (!heap_slots.page) heap_slots.page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  heap_slots.placement = placement;
  heap_slots.active = true;
}

GuardedHeap::~GuardedHeap() {
  if (guards_) heap_slots.active = false;
}

void* GuardedHeap::Allocate(size_t bytes) {
  if (!heap_slots.active || bytes == 0 || bytes > heap_slots.page) return nullptr;
  const std::lock_guard lock(heap_slots.mutex);
  const auto block = std::ranges::find(heap_slots.blocks, nullptr, &HeapBlock::data);
  if (block == heap_slots.blocks.end()) return nullptr;
  char* start = heap_slots.PageOf(block - heap_slots.blocks.begin());
  if (!start) return nullptr;
  const size_t last = (heap_slots.page - bytes) / kBlockAlignment * kBlockAlignment;
  *block = {start + (heap_slots.placement.guard_before ? 0 : last), bytes};
  if (__asan_poison_memory_region) {
    __asan_poison_memory_region(start, heap_slots.page);
    __asan_unpoison_memory_region(block->data, bytes);
  }
  return std::memset(block->data, heap_slots.placement.poison, bytes);
}

bool GuardedHeap::Free(void* block) {
  const size_t slot = heap_slots.At(block);
  if (slot >= kHeapSlots) return false;
  const std::lock_guard lock(heap_slots.mutex);
  if (__asan_poison_memory_region) {
    __asan_poison_memory_region(heap_slots.PageOf(slot), heap_slots.page);
  }
  heap_slots.blocks[slot] = {};
  return true;
}

bool GuardedHeap::Locate(const void* address, Fault& fault) {
  const size_t slot = heap_slots.At(address);
  if (slot >= kHeapSlots || !heap_slots.blocks[slot].data) return false;
  fault.offset = static_cast<const char*>(address) - heap_slots.blocks[slot].data;
  fault.bytes = heap_slots.blocks[slot].bytes;
  std::string_view("a block from new").copy(fault.buffer, sizeof fault.buffer - 1);
  return true;
}

}  // namespace opcert::worker
