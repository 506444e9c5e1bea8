// One variant of one backend: how to start it, and what it declares.
#pragma once

#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/worker/protocol.h"
#include "generators/conditions/constraints.h"
#include "reference/bounds/declarations.h"
#include "suites/runner/link/opt_in.h"

namespace opcert {

// A backend, its device or the link to it cannot be used. This is no fault of a kernel.
class BackendUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `where`, or `where.OP`.
bool DeclaresConstraint(std::string_view declaration);

// Everything declared, by a variant or by one of its ops.
struct Claims {
  Declarations arithmetic;
  OptIns opt_ins;
  Constraints where;  // It is sent no other case.
  std::string implementation;
  bool deterministic = true;
  double time_scale = 1;
  double sweep_percent = 100;

  // Throws InputError for an unknown name or a bad value.
  void Add(const worker::Settings& settings);
  // The same for what an op declares, which cannot be what only a variant can.
  void Refine(const worker::Settings& settings);
};

// Throws InputError for a range of an input that no op has.
void CheckRanges(const Declarations& declared);

// Once a variant has hung it has failed, and waiting in full for each further hang gains nothing.
struct Patience {
  std::atomic<bool> has_hung = false;
  std::atomic<double> slowest_seconds = 0;  // For a case of the smallest size.
};

struct Variant {
  std::string backend;
  std::string name;
  std::string replay_flags;  // What selects it on a command line, quoted for a shell.
  std::vector<std::string> command;
  // Without a command, the backend runs in this process. If set, this gives it.
  const opcert_backend* (*load)(const char* plugin) = nullptr;
  bool remote = false;  // It runs behind a launcher.
  worker::Hello hello;
  double timeout_seconds = 0;
  worker::Settings declarations;
  Claims claims;
  std::shared_ptr<Patience> patience = std::make_shared<Patience>();

  std::string Label() const { return name == "default" ? backend : backend + ":" + name; }
};

}  // namespace opcert
