#include "suites/cli/command.h"

namespace opcert {

// One line for each command, in the order of the help.
#define OPCERT_COMMANDS(X) \
  X(List)                  \
  X(Run)                   \
  X(Check)                 \
  X(Replay)                \
  X(Shrink)                \
  X(Bench)                 \
  X(Import)                \
  X(Export)                \
  X(Judge)                 \
  X(Diff)                  \
  X(Merge)                 \
  X(Certify)               \
  X(Verify)

#define OPCERT_DECLARE(name) std::unique_ptr<Command> name##Command();
OPCERT_COMMANDS(OPCERT_DECLARE)

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
#define OPCERT_ADD(name) commands.push_back(name##Command());
  OPCERT_COMMANDS(OPCERT_ADD)
  return commands;
}

}  // namespace opcert
