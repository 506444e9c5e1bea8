// The inputs of a case: a pure function of its line.
#pragma once

#include "generators/case/case.h"

namespace opcert {

Inputs MakeInputs(const Case& test, const Signature& signature);
// For Case::SecondRun: new data, with the constants of the first run.
Inputs MakeSecondInputs(const Case& test, const Params& params, const Signature& signature,
                        const Inputs& first);

}  // namespace opcert
