// Buffers that lie against a guard page, with canaries in the slack round them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/worker/protocol.h"

namespace opcert::worker {

class GuardedMemory {
 public:
  struct Spec {
    std::string_view name;
    uint64_t bytes = 0;
    size_t alignment = 1;
    size_t skew = 0;       // The address is this much past a multiple of the alignment.
    size_t over_read = 0;  // Readable bytes after the end.
    bool guard_before = false;
    uint8_t canary = 0;
  };

  GuardedMemory() = default;
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  // Throws std::bad_alloc.
  char* Allocate(const Spec& spec);
  // A buffer of addresses alone, all of them guards, with `before` more bytes of guard before it.
  // Throws std::bad_alloc, as does Open, which gives memory to the pages round part of one.
  char* Reserve(const Spec& spec, uint64_t before);
  static std::span<char> Open(char* begin, size_t bytes);
  // Not under an emulator that keeps a record of each page, as QEMU 7 does.
  static bool ReservingIsFree();
  // Frees the whole pages in part of a buffer, which then read as zero. False if it is too small.
  static bool GiveBack(char* begin, size_t bytes);
  size_t LiveCount() const { return live_.size(); }
  // Frees every buffer but the first `keep`.
  void Release(size_t keep);
  // Unmaps the freed buffers that small cases have no use for.
  void DropLargeSpares();
  // Describes the first overwritten canary; empty if there is none.
  std::string CheckCanaries() const;
  // Whether `address` is in a live buffer's guard. Safe in a signal handler.
  bool Locate(const void* address, Fault& fault) const;

 private:
  // Usable pages, with a guard on each side.
  struct Mapping {
    char* begin = nullptr;
    size_t bytes = 0;
  };

  struct Buffer {
    Mapping mapping;
    char* data;
    size_t bytes;
    size_t canary_before;
    size_t canary_after;
    uint8_t canary;
    std::string name;
  };

  static Mapping MapGuards(size_t bytes);
  Mapping Map(size_t bytes);
  static void Unmap(Mapping mapping);

  std::vector<Buffer> live_;
  std::vector<Mapping> pool_;
};

}  // namespace opcert::worker
