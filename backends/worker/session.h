// One opened variant of one backend, in this process.
#pragma once

#include "backends/worker/host.h"
#include "backends/worker/step_memory.h"

namespace opcert::worker {

// Returns null, after writing why to stderr, if the plugin cannot be loaded.
using Loader = const opcert_backend* (*)(const char* plugin);
const opcert_backend* LoadSharedLibrary(const char* plugin);

class Session {
 public:
  // Sets the variant's environment, then loads and opens it. Greeting says how that went.
  Session(const Hello& hello, Loader load);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Welcome& Greeting() const { return welcome_; }
  GuardedMemory& Memory() { return host_.memory; }
  // `stream` is needed for a streamed request.
  Reply Execute(const Request& request, Stream* stream);

 private:
  opcert_status Start(const Hello& hello, Loader load);

  Host host_;
  opcert_backend backend_{};
  void* session_ = nullptr;
  bool opened_ = false;
  Welcome welcome_;
};

}  // namespace opcert::worker
