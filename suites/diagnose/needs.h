// What a failure needs. Shrinking keeps whatever it failed to remove, which is partly luck, so each
// factor is put to the test: a control, which lacks it, must pass on draw after draw of fresh data.
#pragma once

#include <functional>

#include "suites/diagnose/lab.h"

namespace opcert {

// One failure, in four cases.
struct Specimens {
  const Case& original;
  const Case& shaped;  // Shrunk, but for its values. The cause is that of this one.
  const Case& shown;   // What the report prints.
  const Case& roomy;   // `shaped`, with room along each axis.
};

// Sets the necessity of each factor that is `worth` it, and whether it may be stated.
void TestNeeds(const Specimens& cases, const std::function<bool(const Factor&)>& worth, Lab& lab,
               Cause& cause);

}  // namespace opcert
