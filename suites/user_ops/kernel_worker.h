// A test program as the worker of its own kernels.
//
// The harness starts the program again, for one test. That copy runs the test as far as the check
// that started it, and there serves the kernel that it was handed. So a kernel may be any function,
// and has the guards and the isolation of a plugin.
#pragma once

#include <opcert/kernel.h>

#include <optional>
#include <string>
#include <vector>

namespace opcert {

// This program with its flags, for the site's test alone.
std::vector<std::string> TestCommand(const CallSite& site);
std::vector<std::string> WorkerCommand(const CallSite& site);

// Empty in the harness. In a worker it gives the verdict of a check before the one to be served,
// and at that one it does not return.
std::optional<bool> ServeIfWorker(const Kernel& kernel, const KernelOptions& options,
                                  const CallSite& site);

// While it lives, Load gives a backend that runs the kernel. A process has one at a time.
class ServedKernel {
 public:
  ServedKernel(const Kernel& kernel, const KernelOptions& options);
  ServedKernel(const ServedKernel&) = delete;
  ServedKernel& operator=(const ServedKernel&) = delete;
  ~ServedKernel();

  static const opcert_backend* Load(const char* plugin);

 private:
  static opcert_status Open(opcert_host* host, const char* variant, void** session);
  static opcert_status Run(void* session, const opcert_call* call);

  const Kernel& kernel_;
  const KernelOptions& options_;
};

}  // namespace opcert
