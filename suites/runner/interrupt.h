// Ctrl-C and SIGTERM: work stops at the next wait for a worker, and what is done is reported.
#pragma once

#include <exception>

namespace opcert {

struct Interrupted : std::exception {};

// A second Ctrl-C ends the program at once.
void CatchInterrupts();
bool WasInterrupted();

}  // namespace opcert
