// The flags that choose backends and say how to reach them.
#pragma once

#include "suites/cli/command.h"
#include "suites/runner/catalog.h"

namespace opcert {

struct BackendFlags {
  Options Declare(bool required) {
    return Options{{"--backend", "NAME[:VARIANT]|PATH", "What to check; may be repeated", &specs,
                    required}} +
           DeclareLaunch();
  }

  Options DeclareLaunch() {
    return {
        {"--device", "TEXT", "The device, by its number or part of its name", &launch.device},
        {"--launcher", "COMMAND", "Start the worker through this, such as ssh or an emulator",
         &launch.launcher},
        {"--worker", "PATH", "The worker program on the other device", &launch.worker},
        {"--timeout", "SECONDS", "The time limit for a small case (10); larger ones get more",
         &launch.timeout_seconds},
    };
  }

  std::vector<Variant> Open(std::vector<std::string>& notes) const {
    return OpenBackends(specs, launch, notes);
  }

  std::vector<std::string> specs;
  LaunchOptions launch;
};

}  // namespace opcert
