// The life of one op: create, run each step in guarded buffers, check the memory, destroy.
#pragma once

#include "backends/worker/call.h"
#include "backends/worker/host.h"
#include "backends/worker/step_memory.h"

namespace opcert::worker {

class Execution {
 public:
  Execution(const opcert_backend& backend, void* session, const Settings& declarations, Host& host,
            const Request& request, Stream* stream);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  Reply Run();

 private:
  opcert_status RunStep(size_t index, StepResult& result);
  opcert_status Prepare(const Step& step, const opcert_call& call);
  // `status`, or a memory fault if an input or a gap no longer holds what was put there.
  opcert_status CheckTensors(opcert_status status);
  opcert_status RunChecked(const opcert_call& call);
  opcert_status Time(const opcert_call& call, StepResult& result);
  void Destroy();
  // Checks and frees the scratch that a callback took.
  template <class Callback>
  opcert_status Invoke(Callback callback);

  const opcert_backend& backend_;
  void* session_;
  Host& host_;
  const Request& request_;
  const bool guards_heap_;
  StepMemory tensors_;
  void* op_ = nullptr;
  bool created_ = false;
};

}  // namespace opcert::worker
