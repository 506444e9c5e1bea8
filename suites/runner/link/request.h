// What a worker is sent for a trial.
#pragma once

#include "suites/runner/trial.h"

namespace opcert {

uint8_t PoisonOf(const Params& params);

// The two halves of Trial::Request.
worker::Request RequestWithoutData(const Trial& trial);
void AddData(const Trial& trial, worker::Request& request);

}  // namespace opcert
