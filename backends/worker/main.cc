#include <cstdlib>
#include <new>

#include "backends/worker/guarded_heap.h"
#include "backends/worker/serve.h"
#include "backends/worker/session.h"

using opcert::worker::GuardedHeap;

// Plugins get these too. A preloaded sanitizer has every form of its own, so all are replaced.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* guarded = GuardedHeap::Allocate(bytes);
  return guarded ? guarded : std::malloc(bytes ? bytes : 1);
}
void* operator new(size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}
void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new[](size_t bytes, const std::nothrow_t& tag) noexcept {
  return operator new(bytes, tag);
}

void operator delete(void* block) noexcept {
  if (!GuardedHeap::Free(block)) std::free(block);
}
void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(block);
}
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete[](void* block, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(block);
}

int main() { return opcert_worker_serve(opcert::worker::LoadSharedLibrary); }
