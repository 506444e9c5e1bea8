// A subcommand, described without CLI11 so that only main.cc pays for compiling that.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "suites/cli/delivery.h"
#include "suites/runner/interrupt.h"

namespace opcert {

enum class Exit : uint8_t {
  kConforms = 0,
  kDoesNotConform = 1,
  kBadInput = 2,
  kCannotStart = 3,
  kInterrupted = kInterruptedExit,
};

// A size that is typed with its unit.
struct ByteSize {
  int64_t bytes = 0;
};

struct Option {
  std::string name;   // --flag, or the name of a positional argument.
  std::string value;  // What the help calls its value.
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*, int64_t*, uint64_t*, double*,
               ByteSize*>
      target;
  bool required = false;
  int64_t min = 1;  // Of an int64_t.
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Command {
 public:
  virtual ~Command() = default;
  // Throws InputError, BackendUnavailable and Interrupted.
  virtual Exit Run() = 0;

  std::string name;
  std::string summary;
  std::string examples;
  Options options;      // Their targets are members of the command.
  std::string program;  // As it was typed.
  Delivery outputs;
};

std::vector<std::unique_ptr<Command>> AllCommands();

}  // namespace opcert
