// The tensors of a request in guarded memory: placing, filling, checking and reading them.
#pragma once

#include <span>
#include <stdexcept>

#include "backends/worker/geometry.h"
#include "backends/worker/guarded_memory.h"

namespace opcert::worker {

// The harness, as the source and the destination of a streamed request's tensors.
class Stream {
 public:
  virtual ~Stream() = default;
  // `into` has as many bytes as `pull` asks for.
  virtual void Read(const Pull& pull, std::span<char> into) = 0;
  virtual void Write(const OutputPart& part) = 0;
};

// This process cannot reserve the addresses of a far view.
struct NoAddressSpace : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Tensors are numbered as in Step::Tensor. Anything here may throw what the stream throws.
class StepMemory {
 public:
  struct Needs {
    size_t alignment = 1;
    size_t over_read = 0;
  };

  StepMemory(const Request& request, Needs needs, GuardedMemory& memory, Stream* stream);

  // Moves on to a step. Its tensors are then without data, but for the constants that it keeps.
  void Begin(size_t step);
  const std::vector<Extent>& Extents() const { return extents_; }
  // Gives memory to the constants or to the other tensors, and values to those that are inputs.
  // Throws std::bad_alloc and NoAddressSpace.
  void Place(bool constants);
  char* Data(size_t tensor) const { return slots_[tensor].placed ? slots_[tensor].data : nullptr; }

  void PoisonOutputs();
  // For another run, after one that wrote outputs in place.
  void RestoreInputs();
  // Describes the first changed input or gap; empty if there is none. After damage to a gap, the
  // tensors round it are lost.
  std::string Damage(bool wrote_outputs);

  // Copies the outputs to `outputs`, or streams them. A streamed one is then gone if it is `spent`.
  void Collect(std::vector<std::string>& outputs, bool changed, bool spent);
  // Whether the outputs differ from `outputs`, or from the first that were streamed.
  bool Differ(const std::vector<std::string>& outputs) const;
  // Spoils all but the constants, so that a pointer that the backend kept is of no use.
  void Retire();

 private:
  struct Slot {
    char* data = nullptr;
    bool placed = false;
    // What it must still hold: the data itself, or a digest of each streamed chunk.
    std::string_view given;
    std::vector<uint64_t> digests;
    // Of an owner with gaps: all of its buffer that can be touched, and what fills the gaps.
    std::vector<std::span<char>> regions;
    uint8_t filler = 0;
  };

  const Step& Current() const { return request_.steps[step_]; }
  size_t Inputs() const { return Current().inputs.size(); }
  // The first tensor that has the same elements.
  size_t LeaderOf(size_t tensor) const;
  bool IsOverwritten(size_t input) const;

  void Allocate(size_t owner);
  char* AllocateFar(size_t owner, size_t skew);
  void Fill(size_t input);
  void Set(size_t tensor, uint8_t byte);
  bool Holds(size_t tensor, std::string_view given) const;
  std::string GapDamage(size_t owner);
  // Calls visit(offset, dense bytes) for each chunk.
  template <class Visit>
  void ForEachChunk(size_t tensor, Visit visit) const;

  const Request& request_;
  Needs needs_;
  GuardedMemory& memory_;
  Stream* stream_;
  size_t step_ = 0;
  std::vector<Extent> extents_;
  std::vector<Slot> slots_;
};

}  // namespace opcert::worker
