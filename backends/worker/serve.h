// The whole worker as one C function, for main and for hosts in other languages.
#pragma once

#include <opcert/backend.h>

// Speaks the protocol on stdin and stdout until the harness hangs up, and returns the exit code.
// Call it before starting any thread: the backend runs in a forked child, whose end the parent
// reports. `load` is called in that child, after the variant's environment is set.
extern "C" __attribute__((visibility("default"))) int opcert_worker_serve(
    const opcert_backend* (*load)(const char* plugin));

// Its two halves, for a host that has more to do in the child before it can serve.
namespace opcert::worker {

struct Channel {
  int in;
  int out;
};

// Returns in the child alone.
Channel SplitOffBackend();
void Serve(Channel channel, const opcert_backend* (*load)(const char* plugin));
// Starts the time limit afresh. Any thread may call it, but only while the backend has a call.
void ReportBusy(Channel channel);

}  // namespace opcert::worker
