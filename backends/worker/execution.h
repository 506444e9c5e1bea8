// The life of one op: create, run each step in guarded buffers, check the memory, destroy.
#pragma once

#include "backends/worker/call.h"
#include "backends/worker/host.h"

namespace opcert::worker {

class Execution {
 public:
  Execution(const opcert_backend& backend, void* session, const Settings& declarations, Host& host,
            const Request& request);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  Reply Run();

 private:
  opcert_status RunStep(const Step& step, StepResult& result);
  opcert_status Prepare(const Step& step, const opcert_call& call);
  // `status`, or a memory fault if an input no longer holds what was put there.
  opcert_status CheckInputs(const Step& step, const Call& call, opcert_status status);
  opcert_status RunChecked(const Step& step, Call& call, std::vector<std::string>& outputs);
  opcert_status Time(const opcert_call& call, StepResult& result);
  void Destroy();
  char* Place(const WireTensor& tensor, bool input);
  // Checks and frees the scratch that a callback took.
  template <class Callback>
  opcert_status Invoke(Callback callback);

  const opcert_backend& backend_;
  void* session_;
  Host& host_;
  const Request& request_;
  size_t alignment_;
  size_t over_read_;
  std::vector<char*> constants_;  // By input; null for the others.
  void* op_ = nullptr;
  bool created_ = false;
};

}  // namespace opcert::worker
