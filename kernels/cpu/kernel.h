// The CPU kernels' front door: an Engine is one SIMD target and its threads, and makes a Kernel for
// each problem.
#pragma once

#include <memory>
#include <string_view>

#include "kernels/common/problem.h"
#include "kernels/cpu/decode/microkernels.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/stream/loops.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"

namespace opcert::kernels::cpu {

// How a kernel computes, as far as its results show it.
struct Traits {
  const char* implementation = "";
  bool winograd = false;
  bool online_softmax = false;
  bool bounded_sums = false;  // No term passes through more than kSumDepth roundings.
};
inline constexpr int kSumDepth = 32;

class Kernel;

struct Engine {
  Engine(std::string_view target, int threads, bool prefers_winograd)
      : isa(LoadIsa(target)),
        decode(LoadDecodeIsa(isa.name)),
        loops(stream::LoadLoops(isa.name)),
        pool(threads),
        winograd(prefers_winograd) {}

  // Packs constant weights. The engine must outlive the kernel.
  std::unique_ptr<Kernel> Create(const Problem& problem);

  const Isa isa;
  const DecodeIsa decode;
  const stream::AllLoops loops;
  ThreadPool pool;
  const bool winograd;
};

class Kernel {
 public:
  explicit Kernel(Engine& engine) : isa_(engine.isa), pool_(engine.pool), scratch_(engine.isa) {}
  virtual ~Kernel() = default;

  // The problem is the one that created the kernel, with this run's buffers.
  void Run(const Problem& problem);
  // With weights that come at run time, final only after a run.
  const Traits& Describe() const { return traits_; }

 protected:
  friend Engine;

  // Brings `w` and `bias` into the kernel's own form. What it takes from `memory` does not last.
  virtual void Pack(const Problem& /*problem*/, Workspace& /*memory*/) {}
  virtual void Compute(const Problem& problem) = 0;

  const Isa& isa_;
  ThreadPool& pool_;
  Workspace scratch_;
  Traits traits_;
};

}  // namespace opcert::kernels::cpu
