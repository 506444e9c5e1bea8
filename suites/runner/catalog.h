// From what the user names to variants that are known to start.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "suites/runner/variant.h"

namespace opcert {

struct LaunchOptions {
  std::string device;
  std::string launcher;  // A shell command, which gets the worker as its last argument.
  std::string worker;    // In place of our own, for another machine.
  double timeout_seconds = 10;
  bool in_process = false;
};

// The folders of plugins. Only the first is part of a bare run.
inline constexpr std::string_view kBuiltIn = "backends";
inline constexpr std::string_view kPorts = "ports";
inline constexpr std::string_view kCalibration = "calibration";

std::vector<std::string> BackendNames(std::string_view folder);

// $OPCERT_PYTHON, or else the environment that ci/setup-python makes, or else python3.
std::string PythonInterpreter();
// Runs one of the Python package's scripts with that.
std::vector<std::string> PythonCommand(std::string_view script);
// How to install the package with this extra, which may be empty.
std::string PythonAdvice(std::string_view extra);

// `spec` is NAME or PATH, perhaps with :VARIANT. Throws InputError for an unknown name, and
// BackendUnavailable.
std::vector<Variant> OpenBackend(const std::string& spec, const LaunchOptions& options);
// With no specs, every built-in backend that has a device; `notes` gets those that have none.
std::vector<Variant> OpenBackends(const std::vector<std::string>& specs,
                                  const LaunchOptions& options, std::vector<std::string>& notes);

}  // namespace opcert
